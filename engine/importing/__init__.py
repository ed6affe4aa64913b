"""Reading models that XGBoost and LightGBM saved, without those libraries.

`xgboost_json` and `lightgbm_text` each turn a file into a `ParsedModel`. They raise `ValueError` or
`LookupError` for a damaged file, and `InputError` for one that is sound but not supported.
"""
