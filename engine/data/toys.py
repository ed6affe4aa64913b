"""Generated tables small enough to see whole."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn import datasets

from engine.data.reading import Kind, Table
from engine.native.arrays import Floats, Ints


def _table(columns: dict[str, Floats], labels: Ints | None = None) -> Table:
    frame = pd.DataFrame(columns).round(3)
    kinds: dict[str, Kind] = dict.fromkeys(columns, "number")
    if labels is not None:
        frame["group"], kinds["group"] = np.array(["A", "B"])[labels], "category"
    return Table(frame, kinds, [])


def _plane(points: Floats, labels: Ints) -> Table:
    return _table({"x": points[:, 0], "y": points[:, 1]}, labels)


def moons(rows: int, noise: float, seed: int) -> Table:
    return _plane(*datasets.make_moons(rows, noise=noise, random_state=seed))


def circles(rows: int, noise: float, seed: int) -> Table:
    return _plane(*datasets.make_circles(rows, noise=noise * 0.6, factor=0.5, random_state=seed))


def xor(rows: int, noise: float, seed: int) -> Table:
    generator = np.random.default_rng(seed)
    points = generator.uniform(-1, 1, (rows, 2))
    labels = (points.prod(axis=1) < 0).astype(np.int64)
    return _plane(points + generator.normal(0, noise * 0.6, points.shape), labels)


def curve(rows: int, noise: float, seed: int) -> Table:
    generator = np.random.default_rng(seed)
    x = generator.uniform(0, 10, rows)
    return _table({"x": x, "y": np.sin(x) + x / 5 + generator.normal(0, noise * 1.5, rows)})


TOYS: dict[str, Callable[[int, float, int], Table]] = {
    "moons": moons,
    "circles": circles,
    "xor": xor,
    "curve": curve,
}
