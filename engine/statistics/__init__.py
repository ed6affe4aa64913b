"""Metrics and calibration, on plain arrays. No other package computes a metric.

`metrics` scores predictions of classes and numbers, and `measures` has the one that leads for each
kind of target. `curves` has the ROC, precision-recall and gains curves, and `ndcg` scores rankings.
`calibration` compares probabilities with outcomes, and `conformal` makes prediction intervals.
`grouped` adds up errors by node, and `stepwise_auc` finds the AUC at each step of a tree's growth
or pruning. `quantiles` has weighted quantiles, and `uncertainty` confidence intervals.
"""
