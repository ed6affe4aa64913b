"""Boosting: the losses, Newton boosting's loop, Friedman's leaf values and AdaBoost's weights.

Start with `losses`, which has a record for each loss. In Newton boosting (`loop`), an objective
turns the scores into gradients and hessians, and a learner fits a tree or a linear update to them.
Raw scores always have the shape (outputs, rows).
"""
