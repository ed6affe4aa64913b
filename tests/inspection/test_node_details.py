"""The explanation of a node agrees with what training did there."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import engine
from engine.inspection.node_details import NodeDetails
from engine.problem.building import build_problem
from engine.problem.problem import Fit, fit_model
from engine.problem.task_spec import TaskSpec
from engine.render.phrasing import Phrasing
from engine.tree.routing import assign_leaves
from engine.tree.structure import StopReason
from explorer.ui.presenters import node_text
from explorer.ui.presenters.split_arithmetic import p_value_text, split_arithmetic
from explorer.ui.presenters.split_figure import split_figure
from tests.helpers import mixed_problem, read, sample, sample_problem, single_trees

CASES = [(classes, model) for classes in (0, 2, 3) for model in single_trees(classes, max_depth=3)]


def details_of(fitted, node=0):
    tree = fitted.model.grown_tree_
    return NodeDetails(fitted, tree, assign_leaves(tree, fitted.features), node)


def phrasing_of(fitted):
    return Phrasing(fitted.model.schema_, fitted.features)


@pytest.mark.parametrize(("classes", "model"), CASES, ids=str)
def test_explanations_find_what_training_did(classes, model):
    if "prune" in model.get_params():
        model.set_params(prune=False)
    fitted = fit_model(mixed_problem(2, classes, balanced=classes == 2), model)
    tree = model.grown_tree_
    for node in np.flatnonzero(tree.nodes["rows"]):
        details = details_of(fitted, node)
        verdict = details.splitter.find_split(details.samples, tree.nodes["depth"][node])
        if tree.is_leaf[node]:
            assert tree.nodes["stop"][node] in (verdict, StopReason.NO_FEWER_ERRORS)
            continue
        assert verdict.gain == pytest.approx(tree.nodes["gain"][node])
        assert details.chosen_split.rule == verdict.rule == tree.split_rule(node)
        assert details.chosen_split.score == pytest.approx(details.candidates[0].score)


@pytest.mark.parametrize(("classes", "model"), CASES, ids=str)
def test_the_printed_arithmetic_is_true_for_every_candidate(classes, model):
    fitted = fit_model(mixed_problem(3, classes), model)
    details, checked = details_of(fitted, 1), 0
    for candidate in details.candidates:
        worked = split_arithmetic(details, candidate, phrasing_of(fitted))
        assert split_figure(details, candidate).data
        if "p =" in worked.result:
            assert len(worked.merges) == len(candidate.details.levels) - candidate.children
            checked += 1
            continue
        for line in [*worked.lines, worked.result]:
            if found := re.fullmatch(r".*: (.*) = (\S+)", line.replace("−", "-").replace(",", "")):
                formula = re.sub(r"(\S+) log₂ (\S+)", r"\1 * log2(\2)", found[1])
                value = eval(formula.replace("×", "*").replace("²", "**2"), {"log2": np.log2})
                assert value == pytest.approx(float(found[2]), rel=0.015, abs=1e-6), line
                checked += 1
        result = float(worked.result.split()[-1].replace("−", "-"))
        assert result == pytest.approx(candidate.score, rel=0.006, abs=1e-9)
    assert checked > 3


def test_play_tennis_in_each_algorithms_own_terms():
    X, y = sample("play_tennis")
    problem = sample_problem("play_tennis")
    problem = replace(problem, held_out=np.zeros(14, bool))
    results = []
    for model in (engine.ID3Classifier(), engine.C45Classifier()):
        fitted = Fit(problem, model.fit(X, y), model.encode(X))
        details = details_of(fitted)
        results.append(split_arithmetic(details, details.chosen_split, phrasing_of(fitted)).result)
    assert results == ["Gain: 0.247", "Gain ratio: 0.247 / 1.58 = 0.156"]


@pytest.mark.parametrize("name", ["titanic", "fuel_economy"])
def test_rates_and_their_intervals_equal_scipys(name):
    problem = sample_problem(name)
    model = single_trees(bool(problem.classes), max_depth=1)[0]
    details, here = details_of(fit_model(problem, model), 2), model.apply(problem.inputs) == 2
    for part in (problem.in_training, problem.held_out):
        y, rate = problem.target[here & part], details.rate(part)
        if problem.classes:
            y = y == problem.positive
            interval = stats.binomtest(y.sum(), len(y)).proportion_ci(method="wilson")
        else:
            interval = stats.ttest_1samp(y, 0).confidence_interval()
        assert [rate.rows, rate.value, rate.low, rate.high] == pytest.approx(
            [len(y), y.mean(), *interval]
        )


def test_a_sharp_split_is_stable_and_one_of_two_equal_candidates_is_not():
    rng = np.random.default_rng(0)
    a, b, noise = rng.uniform(0, 10, (3, 300)).round(2)
    a, b, noise, counts = np.r_[a, b], np.r_[b, a], np.r_[noise, noise], []
    for y in (a > 4, (a > 5) * 1.0 + (b > 5) + noise / 3):
        problem = build_problem(read(pd.DataFrame({"a": a, "b": b, "y": y})), TaskSpec("y"))
        problem = replace(problem, held_out=np.zeros(600, bool))
        fitted = fit_model(problem, single_trees(bool(problem.classes), max_depth=1)[0])
        found = details_of(fitted).stability()
        counts.append(found.winners[0])
        low, high = node_text.threshold_range(found, 0)
        assert (3.9 < low <= high < 4.1) if problem.classes else (3 < low < high < 7)
    assert counts[0] == 100
    assert 30 < counts[1] < 70


def test_p_values_of_any_size():
    logs = [0.7, np.log(0.0312), np.log(9.96e-9), -1000 * np.log(10) + np.log(2.5), -np.inf]
    assert list(map(p_value_text, logs)) == ["1", "0.031", "1.0e−8", "2.5e−1000", "0"]
