"""The tables that the benchmarks fit. The last fifth of each is held out."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification

import engine
from benchmarks.driving import ROOT

Data = tuple[Any, Any]  # X and y


def generated(rows: int, columns: int, classes: int = 2) -> Data:
    """Generate a classification table with this many training rows."""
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


def amounts(rows: int, columns: int) -> Data:
    """Generate a table whose target is above 0, and spreads in proportion to its mean."""
    X, y = generated(rows, columns)
    return X, np.random.default_rng(0).gamma(4, np.exp(y + np.tanh(X[:, 0] * X[:, 1] / 4)) / 4)


def sample(name: str, target: str) -> Data:
    """Return one of the sample tables."""
    return from_file(ROOT / "sample_data" / f"{name}.csv", target)


def from_file(path: Path, target: str) -> Data:
    """Return a file's rows shuffled, with its text columns as categories and without its dates."""
    table = engine.read_table(path)
    frame = table.frame.drop(columns=list(table.left_out)).select_dtypes(exclude="datetime")
    frame = frame.dropna(subset=target).sample(frac=1, random_state=0)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("str"), "category"))
    y = frame.pop(target)
    frame.columns = [f"x{at}" for at in range(frame.shape[1])]  # LightGBM refuses many names
    return frame, y.cat.codes.to_numpy() if y.dtype == "category" else y.to_numpy(np.float64)


def word_counts(rows: int, words: int) -> Data:
    """Generate sparse counts of sixty words a row, of which a few are common and most are rare."""
    generator = np.random.default_rng(0)
    rows = rows * 5 // 4
    probabilities = 1 / np.arange(10, words + 10)
    drawn = generator.choice(words, rows * 60, p=probabilities / probabilities.sum())
    X = sparse.csr_matrix((np.ones(len(drawn)), drawn, np.arange(rows + 1) * 60), (rows, words))
    X.sum_duplicates()
    scores = X @ generator.normal(size=words) + 2 * generator.normal(size=rows)
    return X, (scores > np.median(scores)).astype(np.int64)


def one_hot(is_sparse: bool) -> Data:
    """Generate 20 categories of 50 levels each as 1,000 one-hot columns."""
    generator = np.random.default_rng(0)
    rows = 62_500
    columns_set = generator.integers(50, size=(rows, 20)) + np.arange(20) * 50
    X = sparse.csr_matrix(
        (np.ones(columns_set.size), columns_set.ravel(), np.arange(rows + 1) * 20)
    )
    y = X @ generator.normal(size=1000) + generator.normal(size=rows)
    return X if is_sparse else X.toarray(), y
