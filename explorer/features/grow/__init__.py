"""The Grow page: a tree's growth split by split, and editing it by hand."""
