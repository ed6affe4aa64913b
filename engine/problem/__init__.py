"""The prediction problem that is set on a table, and fitting models to it.

A `TaskSpec` holds the user's choices: the target, the inputs, filters, weights and the hold-out.
`build_problem` applies it to a table and gives a `Problem`, and `fit_model` gives a `Fit`.
"""
