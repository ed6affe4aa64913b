import numpy as np
import pandas as pd
import pytest

from engine import InputError
from engine.analysis.problem import hold_out, pose
from engine.data.reading import Table
from tests.helpers import sample_problem


def table(target):
    frame = pd.DataFrame({"x": np.arange(len(target)) / 2, "y": target})
    return Table(
        frame, {"x": "number", "y": "number" if frame["y"].dtype.kind in "if" else "category"}, []
    )


@pytest.mark.parametrize("seed", range(10))
def test_hold_out_is_stratified_and_keeps_every_class_in_training(seed):
    sizes = np.array([500, 97, 13, 2, 1, 1])
    target = np.random.default_rng(seed).permutation(np.repeat(np.arange(6), sizes))
    held = np.bincount(target[hold_out(target, True, 0.25, seed)], minlength=6)
    assert (np.abs(held - sizes / 4) < 1).all()
    assert (held < sizes).all()


def test_hold_out_follows_its_seed():
    first, again, other = (hold_out(np.arange(200) % 2, True, 0.25, seed) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("titanic", 2),
        ("penguins", 3),
        ("play_tennis", 2),
        ("credit", 2),
        ("fuel_economy", 0),
        ("diamonds", 0),
    ],
)
def test_the_samples_tasks(name, classes):
    assert len(sample_problem(name).classes) == classes


def test_coded_classes_keep_their_numeric_order_and_rows_without_a_target_are_left_out():
    problem = pose(table([10, 2, 1, np.nan] * 10), "y")
    assert (problem.classes, len(problem.target)) == (("1", "2", "10"), 30)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (["a"] * 20, "“a” in every row.*Pick another target"),
        (["a", "b"] * 2, "at least 8.*Add rows"),
        ([f"id{n}" for n in range(99)], "99 different labels"),
        (list("abcdefghijkl"), "no row can be held out"),
    ],
)
def test_a_target_that_cannot_be_used_says_what_to_do(target, message):
    with pytest.raises(InputError, match=message):
        pose(table(target), "y")
