"""The three tasks that an exercise can set, each with its starting point and its rule.

The student's pages and the teacher's marking ask the same rule, so the two cannot disagree.
"""

from collections.abc import Callable
from dataclasses import dataclass

from engine.editing.edits import Edit
from engine.editing.steps import EditedFit
from engine.models.checks import narrow
from engine.models.registry import FAMILIES, Role, family_of
from engine.models.single_tree import SingleTree
from engine.render.wording import counted
from engine.tree.structure import Mark
from explorer.state.candidates import Candidate
from explorer.state.exercises.records import Exercise, TaskName
from explorer.state.history import Steps, pruning_in
from explorer.state.workspace import SettingValue

# A function that says why a fitted model does not meet a task, or returns "" if it does.
TaskRule = Callable[[Candidate, EditedFit, int], str]


@dataclass(frozen=True, kw_only=True)
class ExerciseTask:
    """One kind of task."""

    title: str
    statement: str  # with a place for the largest size
    how: str  # where and how it is done
    page: str  # the title of that page
    unit: str  # what the largest size counts
    usual_size: int
    role: Role
    rule: TaskRule
    # The model with which a student begins.
    family: str
    settings: dict[str, SettingValue]
    steps: Steps = ()


def _tree_rule(candidate: Candidate, edited: EditedFit, max_leaves: int) -> str:
    if not FAMILIES[candidate.family].editable:
        return f"{FAMILIES[candidate.family].title} is not a single tree."
    leaves = edited.fit.model.get_n_leaves()
    if leaves == 1:
        return "The tree has no split."
    if leaves > max_leaves:
        return f"The tree has {leaves:,} leaves, over the limit of {max_leaves}."
    return ""


def _build_rule(candidate: Candidate, edited: EditedFit, max_leaves: int) -> str:
    if fault := _tree_rule(candidate, edited, max_leaves):
        return fault
    tree = edited.fit.model.tree_
    if grown := int((~tree.is_leaf & (tree.nodes["mark"] != Mark.BY_HAND)).sum()):
        return f"The algorithm chose {counted(grown, 'split')}. Each must be made by hand."
    return ""


def _prune_rule(candidate: Candidate, edited: EditedFit, max_leaves: int) -> str:
    if FAMILIES[candidate.family].editable:
        is_cut = narrow(edited.fit.model, SingleTree).pruned_.any()
        if not (pruning_in(candidate.steps) and is_cut):
            return "The tree is not pruned."
    return _tree_rule(candidate, edited, max_leaves)


def _tune_rule(candidate: Candidate, edited: EditedFit, max_rounds: int) -> str:
    family = FAMILIES[candidate.family]
    if not (family.additive or family.reweights_rows):
        return f"{family.title} is not a booster."
    if (rounds := edited.fit.model.member_count) > max_rounds:
        return f"The booster has {rounds:,} rounds, over the limit of {max_rounds}."
    return ""


TASKS: dict[TaskName, ExerciseTask] = {
    "build": ExerciseTask(
        title="Build a tree by hand",
        statement="Build a tree of at most {} leaves by hand.",
        how="On Grow, open the Edit tab, click a leaf, and choose its split.",
        page="Grow",
        unit="leaves",
        usual_size=6,
        role="tree",
        rule=_build_rule,
        family="cart",
        settings={},
        steps=(Edit((), "leaf"),),
    ),
    "prune": ExerciseTask(
        title="Prune a tree",
        statement="Prune a large tree to at most {} leaves.",
        how="On Prune, compare the sizes by cross-validation, and use the tree that you prefer.",
        page="Prune",
        unit="leaves",
        usual_size=20,
        role="tree",
        rule=_prune_rule,
        family="cart",
        settings={"max_depth": None},
    ),
    "tune": ExerciseTask(
        title="Tune a booster",
        statement="Tune a booster of at most {} rounds.",
        how="On Ensemble, change the settings and watch the cross-validated score.",
        page="Ensemble",
        unit="rounds",
        usual_size=100,
        role="ensemble",
        rule=_tune_rule,
        family="xgb",
        settings={},
    ),
}


def statement(exercise: Exercise) -> str:
    """Return the sentence that says what an exercise asks for."""
    return TASKS[exercise.task].statement.format(exercise.max_size)


def broken_rule(exercise: Exercise, candidate: Candidate, edited: EditedFit) -> str:
    """Return a sentence that says why a model does not meet the task, or "" if it does."""
    return TASKS[exercise.task].rule(candidate, edited, exercise.max_size)


def model_text(candidate: Candidate, edited: EditedFit) -> str:
    """Name a fitted model with its size, as in "CART, 6 leaves"."""
    model = edited.fit.model
    family = family_of(model)
    title = FAMILIES[candidate.family].title
    if family.single_tree:
        return f"{title}, {counted(model.get_n_leaves(), 'leaf', 'leaves')}"
    if family.additive or family.reweights_rows:
        return f"{title}, {counted(model.member_count, 'round')}"
    return title
