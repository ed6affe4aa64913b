"""The estimators, with one model family in each file.

`base.py` holds what all estimators share, `settings.py` how they declare their parameters, and
`registry.py` the list of families with what each can do. `targets.py` reads the target and the
weights that are given to `fit`.
"""
