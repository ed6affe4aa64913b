"""The estimators. Each model family has a file of its own.

`base.py` holds what all estimators share, `settings.py` how they declare their parameters, and
`registry.py` the list of families with what each can do. `targets.py` reads the target and the
weights that are given to `fit`.

The XGBoost and LightGBM styles take several files. The `newton_` modules hold what the two share.
`xgb_style.py` has XGBoost's estimators, `xgb_settings.py` their settings, and `xgb_arguments.py`
the further arguments that code for that library may pass. The `lgbm_` modules match those.
"""
