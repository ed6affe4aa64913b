"""Building a problem from a table: the hold-out, the guesses, the errors and the pitfalls."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from engine import CARTClassifier, InputError, read_table
from engine.evaluation.scoring import tree_scores
from engine.problem.building import build_problem
from engine.problem.pitfalls import Pitfalls, find_pitfalls
from engine.problem.problem import fit_model, scored_by_accuracy
from engine.problem.task_spec import RowFilter, TaskSpec, guess_target
from engine.tree import timeline
from engine.tree.routing import assign_leaves
from tests.helpers import ROOT, read, sample_problem, sample_table


def problem_with(target, task_spec=None, **columns):
    frame = pd.DataFrame({"x": np.arange(len(target)) / 2, **columns, "y": target})
    return build_problem(read(frame), TaskSpec("y", **task_spec or {}))


def test_a_class_that_appears_only_after_the_last_training_date_is_excluded():
    days = pd.date_range("2024-01-01", periods=40)
    problem = problem_with(
        ["a", "b"] * 18 + ["c"] * 4, {"split": "date", "split_column": "day"}, day=days
    )
    assert problem.classes == ("a", "b")
    assert problem.excluded_rows == {"of a class that training never sees": 4}


@pytest.mark.parametrize(
    ("name", "classes", "positive"),
    [
        ("titanic", 2, "survived"),
        ("play_tennis", 2, "yes"),
        ("credit", 2, "bad"),
        ("penguins", 3, None),
        ("fuel_economy", 0, None),
        ("diamonds", 0, None),
    ],
)
def test_guesses_on_the_samples(name, classes, positive):
    problem = sample_problem(name)
    assert guess_target(sample_table(name)) == problem.target_name
    assert len(problem.classes) == classes
    assert positive is None or problem.classes[problem.positive] == positive
    frame, duplicates = sample_table(name).frame, 0
    if name == "fuel_economy":  # one car under several model names
        duplicates = len(frame[problem.held_out].merge(frame[~problem.held_out].drop_duplicates()))
    assert find_pitfalls(problem) == Pitfalls({}, {}, {}, duplicates, {})


@pytest.mark.parametrize(
    ("header", "target"),
    [
        ("a,b,id", "b"),
        ("a,Month,Year", "a"),
        ("Survived,b,c", "Survived"),
        ("label,b,class", "class"),
    ],
)
def test_guessing_the_target(header, target):
    assert (
        guess_target(read(header + "".join(f"\n{n % 2},{n % 5},{n * 7}" for n in range(30))))
        == target
    )


def test_coded_classes_keep_their_numeric_order_and_rows_without_a_target_are_counted():
    problem = problem_with([10, 2, 1, np.nan] * 10)
    assert (problem.classes, problem.excluded_rows) == (("1", "2", "10"), {"without a target": 10})
    assert problem_with([10, 2, 1] * 10, {"task": "number"}).classes == ()


def test_filters_apply_and_weight_and_group_columns_are_no_inputs():
    task_spec = {
        "filters": (RowFilter("x", low=5, high=24.5), RowFilter("town", ("a", "b"))),
        "weight_column": "w",
        "split": "group",
        "split_column": "town",
    }
    problem = problem_with(
        [0, 1] * 30, task_spec, town=list("aabbcc") * 10, w=[2] * 12 + [0] + [2] * 47
    )
    assert problem.excluded_rows == {"outside the filter": 34, "with a weight of 0 or none": 1}
    assert list(problem.inputs) == ["x"]


def test_weights_count_in_the_scores_and_balance_only_in_the_fit():
    rng = np.random.default_rng(0)
    task_spec = {"weight_column": "w", "balanced": True}
    problem = problem_with(
        (rng.random(300) < 0.2) * 1, task_spec, w=rng.uniform(0.1, 5, 300).round(2)
    )
    model = fit_model(problem, CARTClassifier(max_depth=3)).model
    tree, held_out = model.tree_, problem.held_out
    assert tree.value[0] == pytest.approx([0.5, 0.5])
    leaves = assign_leaves(tree, model.encode(problem.inputs))
    X, y, weights = problem.inputs[held_out], problem.labels[held_out], problem.weights[held_out]
    accuracy = model.score(X, y, weights)
    auc = roc_auc_score(
        problem.target[held_out], model.predict_proba(X)[:, 1], sample_weight=weights
    )
    for scored, expected in ((scored_by_accuracy(problem), accuracy), (problem, auc)):
        scores = tree_scores(scored, tree, leaves, tree.value, timeline.growth(tree))
        assert scores.error.held_out[-1] == pytest.approx(1 - expected)


def test_the_model_keeps_the_choices():
    path = ROOT / "sample_data" / "titanic.csv"
    table, task_spec = (
        read_table(path, columns={"age": {"missing": [29]}}),
        TaskSpec("outcome", seed=4),
    )
    model = fit_model(build_problem(table, task_spec), CARTClassifier(max_depth=1)).model
    assert model.framing_ == task_spec
    assert np.isnan(read_table(path, like=model).frame["age"][0])


@pytest.mark.parametrize(
    ("target", "task_spec", "message"),
    [
        (["a"] * 20, {}, "“a” in every row.*Pick another target"),
        (["a", "b"] * 2, {}, "at least 8.*Add rows"),
        ([f"id{n}" for n in range(150)], {}, "150 different labels"),
        (np.arange(150) / 3, {"task": "classes"}, "Predict it as a number"),
        (list("abcdefghijkl"), {}, "cannot be divided"),
        (pd.date_range("2024-01-01", periods=20), {}, "holds dates"),
        ([0, 1] * 10, {"filters": (RowFilter("x", high=1),)}, "17 are outside the filter.*Widen"),
        ([0, 1] * 10, {"used": (("x", False),)}, "no column to predict"),
    ],
)
def test_a_problem_that_cannot_be_built_says_what_to_do(target, task_spec, message):
    with pytest.raises(InputError, match=message):
        problem_with(target, task_spec)


@pytest.mark.parametrize("has_classes", [True, False])
def test_a_column_that_leaks_the_target_is_found(has_classes):
    rng = np.random.default_rng(0)
    amount = rng.normal(size=600).round(3)
    columns = {
        "hint": amount + rng.normal(size=600),
        "refund": np.where(amount > 0, 5, np.nan) if has_classes else amount * 1.2,
    }
    problem = problem_with(amount > 0 if has_classes else amount, **columns)
    assert list(find_pitfalls(problem).leaking_columns) == ["refund"]


@pytest.mark.parametrize(("task", "closed"), [("count", 40), ("count", 0), ("regression", 40)])
def test_a_column_that_marks_zeros_is_found_for_a_count(task, closed):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=600), "shop": "open", "y": rng.poisson(2, 600)})
    frame.loc[frame.index < closed, ["shop", "y"]] = "closed", 0
    problem = build_problem(read(frame), TaskSpec("y", task=task))
    in_training = int(problem.in_training[:closed].sum())
    expected = {"shop": in_training} if closed and task == "count" else {}
    assert find_pitfalls(problem).marks_zeros == expected


def test_rare_classes_many_levels_and_duplicates():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=400), "town": [f"t{n % 90}" for n in range(400)]})
    frame["y"] = ["odd"] * 2 + list(rng.choice(["a", "b"], 398))
    problem = build_problem(read(pd.concat([frame, frame[:200]])), TaskSpec("y"))
    found, x = find_pitfalls(problem), problem.inputs["x"]
    assert (found.rare_classes, found.many_levels) == ({"odd": 3}, {"town": 90})
    assert found.duplicate_rows == x[problem.held_out].isin(x[~problem.held_out]).sum() > 50
