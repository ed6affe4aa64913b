"""The Apply page: segments, importance, SHAP, one row's prediction, scoring, and exports."""
