"""The exact grower's kernel and `CARTSplitter` in Python must grow the same tree."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine import CARTClassifier, CARTRegressor, RandomForestRegressor
from engine.grow.cart import KERNEL_TREATMENTS
from engine.grow.multiway.splitter import grow_multiway
from engine.tree.routing import all_rows
from engine.tree.structure import StopReason
from tests.helpers import mixed_data, numeric_data

CHOICES = {
    "missing": KERNEL_TREATMENTS,
    "max_depth": (3, 6, None),
    "max_leaf_nodes": (None, None, 7),
    "min_samples_split": (2, 2, 12),
    "min_samples_leaf": (1, 1, 4),
    "min_weight_fraction_leaf": (0.0, 0.0, 0.06),
    "min_impurity_decrease": (0.0, 0.0, 0.01),
    "max_features": (None, 1, 2, 4),
    "cp": (None, None, 0.0),
}


def random_case(seed):
    """Draw a table and settings. A repeated column makes ties, and repeated rows cannot part."""
    rng = np.random.default_rng(seed)
    settings = {name: values[rng.integers(len(values))] for name, values in CHOICES.items()}
    classes = (0, 2, 4)[seed % 3]
    X, y = mixed_data(seed, 60, classes)
    X = X.assign(twin=X["size"]).iloc[np.r_[:54, :6]]
    if classes:
        model = CARTClassifier(criterion=("gini", "entropy")[seed % 2], **settings)
    else:
        model = CARTRegressor(**settings)
    training = model.prepare(X, y, rng.uniform(0.5, 2, len(y)))
    splitter = model.set_params(random_state=seed).splitter(training)
    splitter.settings = splitter.settings._replace(random_ties=bool(rng.integers(2)))
    return splitter


def assert_same_branch(one, other, node=0, twin=0):
    """Compare from the top down, since rounding may order two equal gains differently."""
    for field in ("rows", "stop", "child_count", "rule_count", "fallback"):
        assert one.nodes[field][node] == other.nodes[field][twin], (field, node)
    assert_allclose(one.value[node], other.value[twin], atol=1e-12)
    assert one.nodes["gain"][node] == pytest.approx(other.nodes["gain"][twin], abs=1e-9)
    for rule, twin_rule in zip(one.split(node).rules, other.split(twin).rules, strict=True):
        assert rule[:3] == twin_rule[:3]
        assert rule[3:] == pytest.approx(twin_rule[3:])
    for children in zip(one.children(node), other.children(twin), strict=True):
        assert_same_branch(one, other, *children)


def test_both_growers_make_the_same_splits_surrogates_and_stops():
    reasons = Counter()
    for seed in range(120):
        splitter, rows = random_case(seed), all_rows(60)
        in_kernel = splitter.grow(rows)
        try:
            assert_same_branch(in_kernel, grow_multiway(splitter, splitter.samples(rows), 0))
        except AssertionError as error:
            error.add_note(f"seed {seed}: {splitter.missing}, {splitter.settings}")
            raise
        reasons.update(in_kernel.nodes["stop"].tolist())
    # The cases reach every reason that growing can give.
    assert set(reasons) == set(range(StopReason.MAX_LEAVES + 1))


@pytest.mark.parametrize("missing", ["next_best", "spread"])
def test_a_forest_draws_the_same_columns_under_either_grower(missing):
    X, y = numeric_data(0, rows=150, columns=8)
    in_kernel, in_python = (
        RandomForestRegressor(2, max_features=2, max_depth=4, missing=way, random_state=0).fit(X, y)
        for way in ("learn", missing)
    )
    assert_allclose(in_python.predict(X), in_kernel.predict(X))
