"""Explaining a fitted model: segments, importance, SHAP, prediction surfaces and node details."""
