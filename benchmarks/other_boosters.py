"""Two more peers for boosting, which take LightGBM's settings."""

from typing import Any

import pandas as pd


def quantized_lightgbm(task: str, **settings: Any) -> Any:
    """Return LightGBM with gradients of 16 levels, which is its fastest form at the same loss."""
    import lightgbm

    quantized = {"use_quantized_grad": True, "num_grad_quant_bins": 16}
    return getattr(lightgbm, f"LGBM{task}")(**settings, **quantized)


class CatBoost:
    """Wraps CatBoost, without its row sampling and noise, so that it does the same work."""

    def __init__(self, task: str, **settings: Any) -> None:
        import catboost

        # With a depth, it grows its own symmetric trees, which are its fastest.
        shape = {"depth": settings["max_depth"]}
        if settings["max_depth"] < 0:
            shape = {"grow_policy": "Lossguide", "max_leaves": settings["num_leaves"], "depth": 16}
        self._model = getattr(catboost, f"CatBoost{task}")(
            iterations=settings["n_estimators"],
            learning_rate=settings["learning_rate"],
            border_count=settings["max_bin"] - 1,
            l2_leaf_reg=settings["reg_lambda"],
            thread_count=settings["n_jobs"],
            bootstrap_type="No",
            random_strength=0,
            leaf_estimation_iterations=1,
            one_hot_max_size=255,
            verbose=False,
            allow_writing_files=False,
            **shape,
        )

    def fit(self, X: Any, y: Any) -> None:
        self._model.fit(_with_codes(X), y, cat_features=_categories(X) or None)

    def predict(self, X: Any) -> Any:
        return self._model.predict(_with_codes(X))

    def predict_proba(self, X: Any) -> Any:
        return self._model.predict_proba(_with_codes(X))


def _categories(X: Any) -> list[str]:
    return list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []


def _with_codes(X: Any) -> Any:
    """Replace levels by their codes, since CatBoost refuses a missing level."""
    names = _categories(X)
    return X.assign(**{name: X[name].cat.codes for name in names}) if names else X
