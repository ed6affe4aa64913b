"""CHAID against Kass's method written out plainly on SciPy's tests."""

import math
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from engine import CHAIDClassifier, CHAIDRegressor
from engine.grow.multiway import chaid_merging
from engine.grow.multiway.chaid import count_groupings
from engine.tree.routing import all_rows
from tests.helpers import grouping

MISSING_CODE = -1


def p_value(codes, y, groups):
    samples = [y[np.isin(codes, group)] for group in groups]
    if y.dtype.kind == "f":
        return stats.f_oneway(*samples).pvalue
    counts = np.array([np.bincount(sample, minlength=3) for sample in samples])
    return stats.chi2_contingency(counts[:, counts.any(axis=0)], correction=False).pvalue


def merged(codes, y, is_ordered, alpha):
    """Merge the most similar pair of groups until every pair differs at `alpha`."""
    groups = [[level] for level in np.unique(codes)]
    p_of_pair = cache(lambda *pair: p_value(codes, y, pair))
    while len(groups) > 1:
        runs = sorted((group for group in groups if group != [MISSING_CODE]), key=max)
        pairs = [
            (a, b)
            for a, b in combinations(groups, 2)
            if not is_ordered or [MISSING_CODE] in (a, b) or abs(runs.index(a) - runs.index(b)) == 1
        ]
        a, b = max(pairs, key=lambda pair: p_of_pair(*map(tuple, pair)))
        if p_of_pair(tuple(a), tuple(b)) < alpha:
            break
        groups = [group for group in groups if group not in (a, b)] + [a + b]
    return groups


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("is_ordered", [False, True])
@pytest.mark.parametrize("has_classes", [False, True])
def test_merges_and_the_adjusted_p_value(has_classes, is_ordered, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(MISSING_CODE, 6, 500)
    y = rng.permutation([0, 0, 0.1, 0.6, 0.7, 1.2, 1.3])[codes] + rng.normal(size=500)
    y = np.digitize(y, [0.2, 1]) if has_classes else y
    X = pd.DataFrame({"x": pd.Categorical.from_codes(codes, list("abcdef"), is_ordered)})
    model = (CHAIDClassifier if has_classes else CHAIDRegressor)(max_depth=1).fit(X, y)
    groups = merged(codes, y, is_ordered, 0.05)
    expected = [next(at for at, group in enumerate(groups) if code in group) for code in codes]
    assert 1 < len(groups) < 7
    assert grouping(model.apply(X)) == grouping(np.array(expected))
    adjusted = math.log(
        p_value(codes, y, groups) * count_groupings(7, len(groups), is_ordered, True)
    )
    assert model.rival_splits(X, y)["score"][0] == pytest.approx(-adjusted)


@pytest.mark.parametrize(
    ("is_ordered", "has_missing"), [(False, False), (True, False), (True, True)]
)
@pytest.mark.parametrize("groups", [2, 3, 4])
def test_the_bonferroni_multiplier_counts_the_possible_groupings(groups, is_ordered, has_missing):
    found = {tuple(grouping(np.array(way))) for way in product(range(groups), repeat=6)}
    ordered = [way[:-1] if has_missing else way for way in found if max(way) == groups - 1]
    count = sum(not is_ordered or list(way) == sorted(way) for way in ordered)
    assert count_groupings(6, groups, is_ordered, has_missing) == count


def test_the_adjustment_keeps_a_column_of_many_levels_from_splitting_noise():
    rng = np.random.default_rng(0)
    X, y = (
        pd.DataFrame({"x": rng.choice(list("abcdefghijklmnopqrst"), 600)}),
        rng.integers(0, 2, 600),
    )
    assert CHAIDClassifier().fit(X, y).get_n_leaves() == 1
    assert CHAIDClassifier(bonferroni=False).fit(X, y).get_n_leaves() > 1


def test_numbers_are_binned_and_no_leaf_is_smaller_than_allowed():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (2000, 1))
    model = CHAIDRegressor(min_samples_leaf=250).fit(x, x[:, 0] + rng.normal(size=2000))
    assert model.tree_.nodes["rows"].min() >= 250
    assert all(
        np.abs(np.quantile(x, np.arange(11) / 10) - cut).min() < 0.03 for cut in model.tree_.cuts
    )
    assert model.get_n_leaves() > 3


def plainly_merged(codes, y, alpha):
    """Merge by the t test, testing every pair again after each merge."""
    groups = [[level] for level in np.unique(codes)]
    while True:
        samples = [y[np.isin(codes, group)] for group in groups]
        about = np.array([(own.mean(), own.std(ddof=1), len(own)) for own in samples]).T
        p = np.triu(stats.ttest_ind_from_stats(*about[:, :, None], *about[:, None]).pvalue, 1)
        if p.max() < alpha:
            return groups
        kept, joined = divmod(p.argmax(), len(groups))
        groups[kept] += groups.pop(joined)


def test_merging_that_pauses_and_skips_unlike_pairs_is_the_plain_merging():
    rng = np.random.default_rng(0)
    codes = np.arange(120).repeat(3)
    y = rng.normal(size=120)[codes] + rng.normal(size=len(codes))
    splitter = CHAIDRegressor().splitter(
        CHAIDRegressor().prepare(pd.DataFrame({"x": pd.Categorical(codes)}), y)
    )
    rules = chaid_merging.MergeRules(math.log(0.05), 1, False, True, steps_per_call=500)
    groups, buffers = (
        splitter.count_levels(splitter.samples(all_rows(len(y))), 0)[0],
        chaid_merging.new_merge_buffers(120),
    )
    members = {level: [level] for level in range(120)}
    for kept, joined, *_ in buffers.merges[
        : chaid_merging.merge_levels(groups, rules, buffers)[0]
    ].tolist():
        members[kept] += members.pop(joined)
    assert list(members.values()) == plainly_merged(codes, y, 0.05)
