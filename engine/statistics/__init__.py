"""Metrics and calibration, on plain arrays. No other package computes a metric.

`metrics` scores predictions of classes and numbers, `curves` has the ROC, precision-recall and
gains curves, `calibration` compares probabilities with outcomes, and `ndcg` scores rankings.
`grouped` adds up errors by node, and `uncertainty` has standard errors and confidence intervals.
"""
