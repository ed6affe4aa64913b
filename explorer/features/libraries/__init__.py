"""The XGBoost and LightGBM styles, one difference at a time."""
