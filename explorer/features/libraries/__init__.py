"""The page that compares the XGBoost and LightGBM styles, with a tab for each difference."""
