"""Multivariate adaptive regression splines (MARS): their terms, and the passes that choose them."""
