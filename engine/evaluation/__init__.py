"""Measuring how well models predict: error curves, cross-validation, search and thresholds."""
