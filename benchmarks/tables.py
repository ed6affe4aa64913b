"""The tables that are fitted. Each is saved once, and its last fifth is held out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification

import engine
from benchmarks.driving import ROOT

Data = tuple[Any, Any]  # X and y
Maker = Callable[[], Data]


def generated(rows: int, columns: int, classes: int = 2) -> Data:
    X, y = make_classification(
        rows * 5 // 4,
        columns,
        n_informative=columns // 2,
        n_classes=classes,
        flip_y=0.05,
        random_state=0,
    )
    # Values that float32 holds exactly, since the peers convert to it.
    return np.ascontiguousarray(X.astype(np.float32), np.float64), y


def sample(name: str, target: str) -> Data:
    frame = engine.read_table(ROOT / "sample_data" / f"{name}.csv").frame.sample(
        frac=1, random_state=0
    )
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("str"), "category"))
    y = frame.pop(target)
    return frame, y.cat.codes.to_numpy() if y.dtype == "category" else y.to_numpy(np.float64)


def word_counts(rows: int, words: int) -> Data:
    """Sixty words to a row, of which a few are common and most are rare."""
    generator, rows = np.random.default_rng(0), rows * 5 // 4
    chances = 1 / np.arange(10, words + 10)
    drawn = generator.choice(words, rows * 60, p=chances / chances.sum())
    X = sparse.csr_matrix((np.ones(len(drawn)), drawn, np.arange(rows + 1) * 60), (rows, words))
    X.sum_duplicates()
    scores = X @ generator.normal(size=words) + 2 * generator.normal(size=rows)
    return X, (scores > np.median(scores)).astype(np.int64)


def one_hot(is_sparse: bool) -> Data:
    generator, rows = np.random.default_rng(0), 62_500
    places = generator.integers(50, size=(rows, 20)) + np.arange(20) * 50
    X = sparse.csr_matrix((np.ones(places.size), places.ravel(), np.arange(rows + 1) * 20))
    y = X @ generator.normal(size=1000) + generator.normal(size=rows)
    return X if is_sparse else X.toarray(), y
