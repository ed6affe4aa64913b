"""Boosting on rows that lie in parts: on disk, or on a cluster's workers."""
