"""Yggdrasil Decision Forests' random forest, set to grow the same trees as scikit-learn's."""

from typing import Any


class Yggdrasil:
    """Wraps the forest in the part of scikit-learn's interface that the benchmarks use."""

    def __init__(self, n_estimators: int, n_jobs: int, random_state: int) -> None:
        self._settings = {
            "num_trees": n_estimators,
            "num_threads": n_jobs,
            "random_seed": random_state,
        }

    def fit(self, X: Any, y: Any) -> None:
        import ydf

        learner = ydf.RandomForestLearner(
            "y",
            max_depth=-1,
            min_examples=1,
            num_candidate_attributes=int(X.shape[1] ** 0.5),
            winner_take_all=False,
            compute_oob_performances=False,
            **self._settings,
        )
        self._model = learner.train(_columns(X) | {"y": y}, verbose=0)

    def predict_proba(self, X: Any) -> Any:
        return self._model.predict(_columns(X))


def _columns(X: Any) -> dict[str, Any]:
    return {f"x{at}": values for at, values in enumerate(X.T)}
