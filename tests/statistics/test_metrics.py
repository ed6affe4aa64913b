"""The metrics on weighted rows, against scikit-learn's."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as theirs

from engine.statistics import metrics
from engine.statistics.ndcg import mean_ndcg

ROWS = 60


@pytest.mark.parametrize(
    ("ours", "expected", "takes_classes"),
    [
        (metrics.accuracy, theirs.accuracy_score, True),
        (metrics.error_rate, theirs.zero_one_loss, True),
        (metrics.balanced_accuracy, theirs.balanced_accuracy_score, True),
        (metrics.log_loss, theirs.log_loss, False),
        *(
            (
                partial(metrics.auc, average=average),
                partial(theirs.roc_auc_score, average=average, multi_class="ovr"),
                False,
            )
            for average in ("macro", "weighted")
        ),
    ],
)
def test_metrics_of_classes(ours, expected, takes_classes):
    rng = np.random.default_rng(0)
    target, weights = rng.choice(3, ROWS, p=[0.6, 0.3, 0.1]), rng.uniform(0.5, 2, ROWS)
    probabilities = rng.dirichlet(np.ones(3), ROWS)
    predicted = probabilities.argmax(axis=1) if takes_classes else probabilities
    wanted = expected(target, predicted, sample_weight=weights)
    assert ours(target * 1.0, probabilities, weights) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        (metrics.mean_squared_error, theirs.mean_squared_error),
        (metrics.root_mean_squared_error, theirs.root_mean_squared_error),
        (metrics.mean_absolute_error, theirs.mean_absolute_error),
        (metrics.r2, theirs.r2_score),
    ],
)
def test_metrics_of_numbers_and_nan_for_no_rows(ours, expected):
    target, predicted, weights = np.random.default_rng(0).uniform(0.5, 2, (3, ROWS))
    wanted = expected(target, predicted, sample_weight=weights)
    assert ours(target, predicted[:, None], weights) == pytest.approx(wanted)
    assert np.isnan(ours(target[:0], predicted[:0, None], weights[:0]))


def test_ndcg_weights_each_query_by_its_rows():
    rng = np.random.default_rng(0)
    relevance, scores = rng.integers(0, 4, (5, 12)), rng.normal(size=(5, 12))
    weights, queries = rng.uniform(0.5, 2, 5), np.repeat(np.arange(5), 12)
    wanted = theirs.ndcg_score(2**relevance - 1, scores, k=4, sample_weight=weights)
    found = mean_ndcg(relevance.ravel() * 1.0, scores.ravel(), weights[queries], queries, depth=4)
    assert found == pytest.approx(wanted)
