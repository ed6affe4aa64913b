"""Measuring optimal trees of depth 3 beside CART, and beside ConTree if it is installed.

`python -m benchmarks.optimal FILE ...` adds tables of numbers whose first column is the class.
"""

import sys
import time
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_wine

import engine
from benchmarks import tables
from benchmarks.measuring import print_row
from benchmarks.side_by_side import REPEATS
from benchmarks.tables import Data
from engine.models.optimal import greedy_model

_PEER_SECONDS = 120


def _as_numbers(data: Data) -> Data:
    """Encode a table for ConTree, which takes neither categories nor missing values."""
    X = pd.get_dummies(pd.DataFrame(data[0]), dtype=float)
    return X.fillna(X.median()).to_numpy(np.float64), np.asarray(data[1], np.int64)


def _fit(model: Any, data: Data, repeats: int) -> tuple[float, float]:
    """Return the training accuracy, and the least processor time of some fits."""
    seconds = []
    for _ in range(repeats):
        began = time.process_time()
        model.fit(*data)
        seconds.append(time.process_time() - began)
    return float(np.mean(model.predict(data[0]) == data[1])), min(seconds)


def report(more: Mapping[str, Data] = {}) -> None:
    """Print each table's training accuracy and time, and the means over the tables."""
    named = more or {
        "Wine": load_wine(return_X_y=True),
        "Breast cancer": load_breast_cancer(return_X_y=True),
    }
    named = {**named, "Credit": tables.sample("credit", "credit_status")}
    print_row("Table", "CART", "Ours", "ConTree", "Seconds", "Speed", "Proved", heading=True)
    gaps, ratios = [], []
    for name, data in named.items():
        model = engine.OptimalTreeClassifier()
        accuracy, seconds = _fit(model, data, REPEATS)
        peer_accuracy = peer_seconds = np.nan
        if find_spec("pycontree"):
            from pycontree import ConTree

            peer_accuracy, peer_seconds = _fit(
                ConTree(3, time_limit=_PEER_SECONDS), _as_numbers(data), 1
            )
        gaps.append(accuracy - peer_accuracy)
        ratios.append(peer_seconds / seconds)
        accuracies = _fit(greedy_model(model), data, 1)[0], accuracy, peer_accuracy
        print_row(
            name,
            *(f"{one:.2%}" for one in accuracies),
            f"{seconds:.3f} / {peer_seconds:.2f}",
            f"**{ratios[-1]:.1f}×**",
            "yes" if model.search_.is_finished else "no",
        )
    speed = np.exp(np.mean(np.log(ratios)))
    print(f"\nOn average {100 * np.mean(gaps):+.2f} points, and {speed:.1f}× as fast.")


if __name__ == "__main__":
    loaded = {Path(name).stem: np.loadtxt(name) for name in sys.argv[1:]}
    report({name: (rows[:, 1:], rows[:, 0].astype(np.int64)) for name, rows in loaded.items()})
