"""The Prune page: choosing a tree's size by one of several pruning methods."""
