"""One boosting tree, grown level-wise and leaf-wise."""

import numpy as np
import pytest

from engine.data.toys import moons
from engine.problem.building import build_problem
from engine.problem.task_spec import TaskSpec
from explorer.features.libraries.race_trees import run_race
from tests.helpers import read, sample_table


def whole_table(table):
    """With one row held out, since scores need some."""
    return build_problem(
        table, TaskSpec(table.frame.columns[-1], held_out_share=1.01 / len(table.frame))
    )


@pytest.mark.parametrize(("leaves", "saving"), [(8, 0.10), (16, 0.21)])
def test_leaf_wise_lowers_the_training_error_on_diamonds(leaves, saving):
    race = run_race(whole_table(sample_table("diamonds")), max_leaves=leaves)
    level, leaf = (r.scores.loss.training[-1] ** 2 for r in (race.level_wise, race.leaf_wise))
    assert 1 - leaf / level == pytest.approx(saving, abs=0.01)
    assert not race.is_a_tie


def test_a_tie_is_declared_exactly_when_the_predictions_are_the_same():
    problem, ties = build_problem(read(moons(400, 0.2, 0)), TaskSpec("group")), set()
    for leaves in (2, 3, 4, 5, 6, 8, 64):
        race = run_race(problem, max_leaves=leaves)
        inputs = problem.training_data[0]
        level, leaf = (r.fit.model.predict_proba(inputs) for r in (race.level_wise, race.leaf_wise))
        assert race.is_a_tie == np.array_equal(level, leaf)
        ties.add(race.is_a_tie)
    assert ties == {True, False}
