"""Tables and comparisons that several test files use."""

import io
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import xlogy

import engine
from engine import read_table
from engine.problem.building import build_problem
from engine.problem.task_spec import TaskSpec

ROOT = Path(__file__).parents[1]
MISSING = ["surrogate", "next_best", "learn", "impute", "spread"]


def read(content, **choices):
    """From text, bytes, or a frame written as CSV."""
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    return read_table(
        io.BytesIO(content.encode() if isinstance(content, str) else content), **choices
    )


def plain(values):
    """A column as a list, with None for a missing value."""
    return values.astype(object).where(values.notna(), None).tolist()


@cache
def sample_table(name):
    return read_table(ROOT / "sample_data" / f"{name}.csv")


def sample(name):
    frame = sample_table(name).frame
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def sample_problem(name):
    table = sample_table(name)
    return build_problem(table, TaskSpec(table.frame.columns[-1]))


def numeric_data(seed, rows=400, columns=5, classes=0, missing_share=0.0, distinct=None):
    """Values that float32 holds exactly, so that the peers see the same numbers."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)).astype(np.float32).astype(np.float64)
    if distinct:
        X = rng.integers(1, distinct + 1, (rows, columns)).astype(np.float64)
    z = (X - X.mean(axis=0)) / X.std(axis=0)
    y = z[:, 0] + np.sin(2 * z[:, 1]) + z[:, 2] * z[:, 0] + 0.6 * rng.normal(size=rows)
    if classes:
        y = np.searchsorted(np.quantile(y, np.linspace(0.1, 1, classes + 1)[1:-1]), y)
    X[rng.random(X.shape) < missing_share] = np.nan
    return X, y


def mixed_data(seed, rows=300, classes=0):
    """Every scale of column, each with missing values."""
    X, y = _mixed_data(seed, rows, classes)
    return X.copy(), y.copy()


@cache
def _mixed_data(seed, rows, classes):
    rng = np.random.default_rng(seed)
    grades = ["low", "fair", "good", "top"]
    X = pd.DataFrame(
        {
            "size": rng.normal(50, 20, rows),
            "count": rng.poisson(2, rows).astype(float),
            "town": rng.choice(list("abcdefg"), rows),
            "grade": pd.Categorical(rng.choice(grades, rows), grades, ordered=True),
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        }
    )
    y = X["size"] / 20 + X["count"] / 2 + X["town"].isin(["b", "e"]) + X["grade"].cat.codes / 2
    y = (y + (X["day"] > "2022-02-01") + rng.normal(size=rows)).to_numpy()
    if classes:
        y = np.searchsorted(np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1]), y)
    return X.mask(rng.random(X.shape) < 0.1), y


def grouping(leaves):
    """Leaf ids renamed by first appearance, so that equal partitions compare equal."""
    return pd.factorize(leaves)[0].tolist()


def cost(y, weights, criterion):
    """Weight × impurity, straight from the definitions."""
    if criterion == "poisson":
        return weights @ xlogy(y, y / np.average(y, weights=weights)) if y.any() else np.inf
    if criterion in ("absolute_error", "quantile"):  # the least is at one of the values
        least = (np.abs(y - y[:, None]) @ weights).min()
        return least / 2 if criterion == "quantile" else least
    if criterion == "squared_error":
        return (weights * (y - np.average(y, weights=weights)) ** 2).sum()
    shares = np.bincount(y, weights) / weights.sum()
    shares = shares[shares > 0]
    impurity = 1 - (shares**2).sum() if criterion == "gini" else -(shares * np.log2(shares)).sum()
    return weights.sum() * impurity


def gain(left, y, weights, criterion):
    sides = sum(cost(y[side], weights[side], criterion) for side in (left, ~left))
    return cost(y, weights, criterion) - sides


def threshold_splits(values):
    """Every way to cut a column of numbers, with its missing values on either side."""
    is_missing = np.isnan(values)
    for value in np.unique(values[~is_missing]):
        for left in (values <= value, (values <= value) | is_missing):
            if not left.all():
                yield left


def rows_through(tree, leaves, node):
    """The rows whose leaf lies at or below the node."""
    inside = [node]
    for member in inside:
        inside += tree.children(member)
    return np.flatnonzero(np.isin(leaves, inside))


def single_trees(has_classes, **settings):
    """Every algorithm that can predict such a target, and CART with each value of `missing`."""
    cart = engine.CARTClassifier if has_classes else engine.CARTRegressor
    models = [cart(missing=missing, **settings) for missing in MISSING]
    if not has_classes:
        return [*models, engine.CHAIDRegressor(alpha_merge=0.3, alpha_split=0.9, **settings)]
    chaid = engine.CHAIDClassifier(alpha_merge=0.3, alpha_split=0.9, **settings)
    return [
        *models,
        engine.ID3Classifier(max_bins=3, **settings),
        engine.C45Classifier(**settings),
        chaid,
    ]


def mixed_problem(seed, classes=0, rows=400, **task_spec):
    X, y = mixed_data(seed, rows, classes)
    return build_problem(read(X.assign(y=y)), TaskSpec("y", **task_spec))


def problem_of(columns, **task_spec):
    frame = pd.DataFrame(columns)
    return build_problem(read(frame), TaskSpec(frame.columns[-1], **task_spec))


ODD_PROBLEMS = {
    "mixed numbers": lambda: mixed_problem(0, rows=120),
    "weighted classes": lambda: mixed_problem(1, 3, rows=120, balanced=True),
    "tiny": lambda: sample_problem("play_tennis"),
    "exact": lambda: problem_of({"x": [1, 2, 8, 9] * 9, "y": list("aabb") * 9}),
    "nothing to learn": lambda: problem_of(
        {"x": list("aabb") * 9, "y": [0.5, 1.5] * 18}, task="number"
    ),
    "far from zero": lambda: problem_of(
        {"x": np.arange(40) % 7, "y": 1e12 + np.arange(40) % 7 / 3}, task="number"
    ),
    "mostly missing": lambda: problem_of(
        {"x": [1.5, None, None, 4.5] * 9, "z": [1, 2, 3] * 12, "y": list("ab") * 18}
    ),
}


def run_python(script, **variables):
    """Run a script in a new interpreter with these environment variables, and return its output."""
    # Collecting garbage while importing, and again on exit, would take a third of the time.
    opening = "import atexit, gc; gc.disable(); atexit.register(gc.freeze)\n"
    command, env = [sys.executable, "-c", opening + script], os.environ | variables
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def follow_by_hand(X, text):
    """Which rows pass a printed condition, read with no help from the engine."""
    name, test = text.split(" ", 1)
    column, is_missing = X[name], test.endswith("missing")
    test = test.removesuffix(" or missing").removesuffix(", or is missing")
    read = {"grade": str, "day": pd.Timestamp, "town": str}.get(
        name, lambda t: float(t.replace("−", "-"))
    )
    if test in ("is missing", "is present"):
        passes = column.notna() & (test == "is present")
    elif test.startswith("is not "):
        passes = column.notna() & ~column.isin(re.split(", | or ", test[7:]))
    elif test.startswith("is "):
        passes = column.isin([read(level) for level in re.split(", | or ", test[3:])])
    else:
        passes = column.notna()
        for sign, value in re.findall(r"(≤|≥|<|>|from|to) (\S+)", test):
            compare = {"≤": column.le, "to": column.le, "<": column.lt, ">": column.gt}.get(
                sign, column.ge
            )
            passes &= compare(read(value))
    return (passes | (column.isna() & is_missing)).to_numpy()


def assert_same_tree(one, other):
    for name in one.nodes.dtype.names:
        np.testing.assert_array_equal(one.nodes[name], other.nodes[name], name)
    for name in ("value", "rules", "cuts", "branches"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), name)


def assert_same_ensemble(one, other):
    """To the last bit."""
    np.testing.assert_array_equal(one.ensemble_.start, other.ensemble_.start)
    for own, others in zip(one.ensemble_.rounds, other.ensemble_.rounds, strict=True):
        for pair in zip(own, others, strict=True):
            assert_same_tree(*pair)
    assert [c.levels for c in one.schema_.columns] == [c.levels for c in other.schema_.columns]


def drifting_table(classes=0, rows=2500):
    """Its early rows lack a level, a class and all of one column."""
    X, y = mixed_data(3, rows, classes)
    X = X.assign(grade=X["grade"].astype("str"), late=np.where(X.index > rows / 2, y % 2, np.nan))
    X.loc[rows - 30 :, "town"] = "Zug"
    X = X.round({"size": 6, "late": 1}).assign(w=np.random.default_rng(0).integers(1, 4, rows))
    order = np.argsort(y == 0, kind="stable") if classes else slice(None)
    return X.assign(y=np.array(list("abcd"))[y[order]] if classes else y.round(6))


def store_data(levels, rows, classes=0, skew=0.0, missing=0.0):
    """Two numbers and a category that explains most of the target. `skew` makes levels rare."""
    rng = np.random.default_rng(levels)
    shares = rng.permutation(np.arange(1.0, levels + 1) ** -skew)
    codes, numbers = (
        rng.choice(levels, rows, p=shares / shares.sum()),
        rng.integers(0, 8, (rows, 2)),
    )
    y = 2 * rng.normal(size=levels)[codes] + numbers[:, 0] / 2 + rng.normal(0, 0.5, rows)
    codes[rng.random(rows) < missing] = -1
    stores = pd.Categorical.from_codes(codes, [f"s{code:05d}" for code in range(levels)])
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    return pd.DataFrame(numbers, columns=["a", "b"]).assign(store=stores), y


def rare_class_data(rows=1200, classes=18):
    """Classes that are easy to tell apart, most of them rare, and their labels."""
    rng = np.random.default_rng(0)
    shares = np.arange(1.0, classes + 1) ** -2
    codes = np.append(
        np.arange(classes).repeat(4), rng.choice(classes, rows, p=shares / shares.sum())
    )
    X = 3 * rng.normal(size=(classes, 4))[codes] + rng.normal(size=(len(codes), 4))
    return pd.DataFrame(X.round(3)).add_prefix("x"), np.array([f"kind {code}" for code in codes])
