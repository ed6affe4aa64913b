"""Multivariate adaptive regression splines: their terms, and the passes that choose them."""
