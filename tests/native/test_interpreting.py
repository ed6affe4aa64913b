"""The interpretable kernels give as plain Python what they give when compiled."""

from contextvars import copy_context

import numpy as np
import pandas as pd
import pytest

from engine import CARTClassifier, CARTRegressor
from engine.native import jit
from engine.native.interpreting import interpreted_or, is_interpreting
from engine.tree.routing import all_rows
from engine.tree.weakest_link import pruning_path

MISSING = ("surrogate", "learn", "impute", "next_best", "spread")


def interpreted(function, *arguments):
    context = copy_context()
    context.run(is_interpreting.set, True)
    return context.run(function, *arguments)


def random_problem(seed):
    """Return a model with random settings, and rows with ties, missing values and categories."""
    rng = np.random.default_rng(seed)
    count = int(rng.choice([3, 30, 120]))
    X = pd.DataFrame(
        {
            "fine": rng.normal(size=count) * 10.0 ** rng.integers(-8, 9),
            "close": 1 + rng.integers(-50, 50, count) * 1e-12,
            "tied": rng.integers(-2, 3, count) * 1.0,
            "few": rng.choice(list("abcd"), count),
            "many": rng.choice([f"level {n}" for n in range(rng.choice([7, 300]))], count),
        }
    )
    X = X.mask(rng.random(X.shape) < rng.choice([0, 0.2]))
    weights = [None, rng.integers(1, 4, count), rng.random(count)][rng.integers(3)]
    settings = {
        "missing": MISSING[seed % len(MISSING)],
        "max_depth": int(rng.integers(1, 5)),
        "min_samples_leaf": int(rng.choice([1, 1, 6])),
        "max_leaf_nodes": rng.choice([None, 6]),
        "max_features": rng.choice([None, 2]),
        "min_weight_fraction_leaf": rng.choice([0, 0.1]),
        "random_state": seed,
    }
    if seed % 2:
        criterion = str(rng.choice(["squared_error", "poisson", "absolute_error", "quantile"]))
        y = rng.poisson(2, count) + (np.arange(count) == 0) * 1.0
        return CARTRegressor(criterion=criterion, **settings), X, y, weights
    y = rng.permutation(count) % rng.choice([2, 3, 10])
    return CARTClassifier(criterion=str(rng.choice(["gini", "entropy"])), **settings), X, y, weights


def all_that_a_page_asks(model, X, y, weights):
    """Grow, route, prune and explain a tree, and return the results as arrays."""
    tree = model.fit(X, y, weights).tree_
    splitter = model.splitter(model.prepare(X, y, weights))
    samples = splitter.samples(all_rows(len(y)))
    rivals = splitter.candidates(samples)
    return [
        *(records[name] for records in (tree.nodes, tree.rules) for name in records.dtype.names),
        tree.value,
        tree.cuts,
        tree.branches,
        model.apply(X),
        pruning_path(tree).alphas,
        [rival.gain for rival in rivals],
        [splitter.score_split(samples, rival).gain for rival in rivals],
    ]


@pytest.mark.parametrize("seed", range(60))
def test_an_interpreted_tree_is_the_compiled_one(seed):
    problem = random_problem(seed)
    plain = interpreted(all_that_a_page_asks, *problem)
    for found, expected in zip(plain, all_that_a_page_asks(*problem), strict=True):
        # NumPy's logarithm and the compiler's can differ in the last digit.
        np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-13)


def test_the_compiled_kernel_is_called_unless_the_thread_is_interpreting():
    either = interpreted_or(lambda: "compiled", lambda: "plain")
    assert (interpreted(either), either()) == ("plain", "compiled")


def test_an_interpreted_kernel_divides_by_zero_and_returns_plain_numbers():
    @jit.interpretable_kernel
    def divide(values, by):
        return values[0] / by, 1.0 / by

    result = interpreted(divide, np.zeros(1), 0.0)
    assert [type(value) for value in result] == [float, float]
    assert np.isnan(result[0])
    assert result[1] == np.inf
