"""Small generated tables, most with one or two inputs so that a picture can show every row."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from engine.native.arrays import Floats, Ints


def _labelled_points(points: Floats, labels: Ints) -> pd.DataFrame:
    return pd.DataFrame(points.round(3), columns=["x", "y"]).assign(
        group=np.array(["A", "B"])[labels]
    )


def moons(rows: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate two classes that form interleaved half circles."""
    from sklearn import datasets  # slow to import, and most visits never need it

    return _labelled_points(*datasets.make_moons(rows, noise=noise, random_state=seed))


def circles(rows: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate two classes that form concentric rings."""
    from sklearn import datasets

    return _labelled_points(
        *datasets.make_circles(rows, noise=noise * 0.6, factor=0.5, random_state=seed)
    )


def xor(rows: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate two classes in opposite quadrants, which no single split can tell apart."""
    generator = np.random.default_rng(seed)
    points = generator.uniform(-1, 1, (rows, 2))
    labels = (points.prod(axis=1) < 0).astype(np.int64)
    return _labelled_points(points + generator.normal(0, noise * 0.6, points.shape), labels)


def diagonal(rows: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate two classes divided by a diagonal, which a tree can follow only as a staircase."""
    generator = np.random.default_rng(seed)
    points = generator.uniform(-1, 1, (rows, 2))
    labels = (points[:, 0] < points[:, 1]).astype(np.int64)
    return _labelled_points(points + generator.normal(0, noise * 0.6, points.shape), labels)


def curve(rows: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate a numeric target that follows a rising sine wave."""
    generator = np.random.default_rng(seed)
    x = generator.uniform(0, 10, rows)
    y = np.sin(x) + x / 5 + generator.normal(0, noise * 1.5, rows)
    return pd.DataFrame({"x": x, "y": y}).round(3)


def searches(count: int, results: int, seed: int) -> pd.DataFrame:
    """Generate `count` searches for ranking, each with results of relevance 0 to 3.

    Some searches have more relevant results than others.
    """
    generator = np.random.default_rng(seed)
    rows = count * results
    match = generator.random(rows)
    clicks = generator.poisson(4, rows)
    age = generator.integers(1, 400, rows)
    ease = np.repeat(generator.normal(0, 0.5, count), results)
    score = 3 * match**2 + np.sqrt(clicks) * (age < 200) / 2 + ease + generator.normal(0, 0.5, rows)
    columns = {"text match": match.round(2), "clicks": clicks, "days old": age}
    relevance = np.searchsorted(np.quantile(score, [0.5, 0.75, 0.9]), score)
    return pd.DataFrame({"search": np.arange(rows) // results, **columns, "relevance": relevance})


TOYS: dict[str, Callable[[int, float, int], pd.DataFrame]] = {
    "moons": moons,
    "circles": circles,
    "xor": xor,
    "diagonal": diagonal,
    "curve": curve,
}
