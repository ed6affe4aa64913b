"""Reading models that XGBoost and LightGBM saved, without those libraries."""
