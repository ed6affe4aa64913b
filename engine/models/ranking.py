"""Learning to rank: rows come in queries, and only their order within one matters."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import Tags

from engine.boosting.eval_metrics import ndcg
from engine.boosting.lambdarank import MOST_RELEVANCE
from engine.boosting.losses import RANKING, Loss
from engine.data.frames import as_frame
from engine.data.training import Training
from engine.distributed.predicting import by_partition
from engine.errors import InputError
from engine.models.base import read_numeric_target
from engine.models.newton_boosting import NewtonBoosting, eval_parts, is_same_set
from engine.native.arrays import Floats, Ints

_USUAL_COLUMN = "qid"


class Ranker(NewtonBoosting):
    """Queries are given by `qid`, each row's id or the name of X's column that holds it; or by
    `group`, the sizes of runs of rows. With neither, X must have a column named "qid".
    """

    _HESSIAN_FACTOR = 1.0

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        group: Any = None,
        qid: Any = None,
        eval_set: Any = None,
        eval_group: Any = None,
        eval_qid: Any = None,
        eval_sample_weight: Any = None,
        verbose: bool = False,
    ) -> Self:
        """`y` is each row's relevance. Weights are by row, or by query in order of appearance."""
        self._check_fit(verbose)
        self._query_column = qid if isinstance(qid, str) else _USUAL_COLUMN
        training = self._in_queries(None, X, y, sample_weight, group, qid)
        parts = eval_parts(eval_set, eval_sample_weight, eval_group, eval_qid)
        eval_sets = tuple(
            replace(self._in_queries(training, *part), is_training_set=is_same_set(part, X, y))
            for part in parts
        )
        return self.fit_prepared(replace(training, eval_sets=eval_sets))

    @by_partition
    def predict(self, X: Any) -> Floats:
        """Scores by which to order the rows of a query, highest first."""
        return self.outputs(self.encode(X))[:, 0]

    def score(self, X: Any, y: Any, *, group: Any = None, qid: Any = None) -> float:
        """The queries' mean NDCG over their first 10 rows."""
        self.encode(X)  # which says so if it is not fitted
        like = Training(self.schema_, None, np.zeros(0), np.zeros(0), None, 0)
        rows = self._in_queries(like, X, y, None, group, qid)
        return ndcg(rows, self.outputs(rows.features))

    def cv_by_round(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        cv: Any = 5,
        group: Any = None,
        qid: Any = None,
    ) -> pd.DataFrame:
        """A number of folds keeps each query whole."""
        return self.cv_prepared(self._in_queries(None, X, y, sample_weight, group, qid), cv)

    def _in_queries(
        self, like: Training | None, X: Any, y: Any, weights: Any, group: Any, qid: Any
    ) -> Training:
        name = qid if isinstance(qid, str) else getattr(self, "_query_column", _USUAL_COLUMN)
        if isinstance(X := as_frame(X), pd.DataFrame) and name in X:
            is_meant = isinstance(qid, str) or (qid is None and group is None)
            X, qid = X.drop(columns=name), X[name] if is_meant else qid
        elif isinstance(qid, str):
            raise InputError(f"There is no query column named “{qid}”.")
        queries = _read_queries(group, qid, np.shape(X)[0])
        if np.shape(weights) == (queries.max(initial=-1) + 1,):
            weights = np.asarray(weights)[queries]
        rows = self._like(like, X, y, weights) if like else self.prepare(X, y, weights)
        return replace(rows, queries=queries if rows.places is None else queries[rows.places])

    def _read_target(self, labels: NDArray[Any]) -> tuple[Floats, NDArray[Any] | None, Floats]:
        target = read_numeric_target(labels)
        if not np.isin(target, np.arange(MOST_RELEVANCE + 1)).all():
            raise InputError(f"Relevance must be a whole number from 0 to {MOST_RELEVANCE}.")
        return target, None, np.ones(len(target))

    def _loss(self, training: Training) -> Loss:
        return Loss(RANKING, hessian_factor=self._HESSIAN_FACTOR)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _read_queries(group: Any, qid: Any, rows: int) -> Ints:
    if (group is None) == (qid is None):
        raise InputError("Ranking needs the rows' queries. Give either qid or group.")
    if group is not None:
        sizes = np.ravel(group)
        if sizes.dtype.kind not in "iu" or (sizes < 1).any() or sizes.sum() != rows:
            raise InputError(f"group must be the queries' sizes, which add up to {rows:,} rows.")
        return np.repeat(np.arange(len(sizes)), sizes)
    queries = pd.factorize(np.ravel(qid))[0]
    if len(queries) != rows or (queries < 0).any():
        raise InputError(f"qid must give a query for each of the {rows:,} rows.")
    return queries
