"""A model as the visitor has set it, which can be pinned and fitted again to any rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from engine import InputError
from engine.evaluation.comparison import Fitter
from engine.evaluation.experiment import fit_with_steps
from engine.models.forest import Forest
from engine.models.registry import FAMILIES, Role
from engine.models.single_tree import SingleTree
from engine.problem.problem import Fit
from engine.render.wording import quoted
from explorer.features.compare.model_views import DO_NOTHING
from explorer.runtime import startup, work
from explorer.state import ensembles, tree_session
from explorer.state.choice import ChosenProblem
from explorer.state.history import Steps, pruning_in
from explorer.state.tree_session import TreeSession
from explorer.ui.settings_form import ModelSpec, families_for, family_for, family_values, recipe_of
from explorer.ui.widgets import current, record

MOST_PINS = 6
_ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class Candidate:
    title: str
    family: str
    values: Mapping[str, Any]  # of the settings that the app offers
    steps: Steps = ()
    directions: Mapping[str, int] = field(default_factory=dict)
    # A pinned model keeps these, whatever the Data page says later.
    inputs: tuple[str, ...] | None = None
    balanced: bool | None = None

    def can_be_posed(self, chosen: ChosenProblem) -> bool:
        kinds, task_spec = chosen.opened.table.kinds, chosen.problem.task_spec
        return all(name in kinds and not task_spec.role_of(name) for name in self.inputs or ())

    def posed(self, chosen: ChosenProblem) -> ChosenProblem:
        """The same rows and hold-out, with this model's columns and class weights."""
        problem, table = chosen.problem, chosen.opened.table
        inputs = self.inputs or tuple(problem.inputs)
        balanced = problem.task_spec.balanced if self.balanced is None else self.balanced
        if (inputs, balanced) == (tuple(problem.inputs), problem.task_spec.balanced):
            return chosen
        if not self.can_be_posed(chosen):
            raise InputError(f"{quoted(self.title)} needs a column that can no longer be an input.")
        rows = table.frame.iloc[problem.inputs.index][list(inputs)]
        posed = replace(
            problem, inputs=rows, task_spec=replace(problem.task_spec, balanced=balanced)
        )
        return ChosenProblem(chosen.opened, posed, chosen.key.plus(inputs, balanced))

    def recipe(self, chosen: ChosenProblem) -> ModelSpec:
        """With the app's limits on size, and with what a pruning takes over from the sliders."""
        recipe = recipe_of(self.family, self.values, chosen.problem)
        if issubclass(recipe.estimator, SingleTree):
            taken_over = TreeSession(chosen, recipe).overruled(pruning_in(self.steps))
            return recipe.with_leaf_limit(tree_session.MOST_LEAVES).but(**taken_over)
        if issubclass(recipe.estimator, Forest):
            return recipe.with_leaf_limit(ensembles.MOST_LEAVES)
        return recipe.but(monotone_constraints=dict(self.directions)) if self.directions else recipe

    def key(self, chosen: ChosenProblem) -> work.Key:
        key = self.posed(chosen).key.plus("candidate", self.recipe(chosen).identity, self.steps)
        return chosen.scoring(key)

    def fitter(self, chosen: ChosenProblem) -> Fitter:
        recipe = self.recipe(chosen)
        startup.wait_for(ensembles.last_stage(recipe))
        return lambda problem: fit_with_steps(problem, recipe.build(), self.steps)

    def fitted(self, chosen: ChosenProblem) -> Fit:
        """The very fit that Grow or Ensemble shows, if it is still at hand."""
        posed, recipe = self.posed(chosen), self.recipe(chosen)
        if issubclass(recipe.estimator, SingleTree):
            return TreeSession(posed, recipe).shaped(self.steps, pruning_in(self.steps)).fit
        startup.wait_for(ensembles.last_stage(recipe))
        return ensembles.fitted(posed, recipe)[0]

    def but(self, **values: Any) -> "Candidate":
        """Other settings, on a tree that is neither edited nor pruned by hand."""
        return replace(self, values={**self.values, **values}, steps=())


def do_nothing() -> Candidate:
    """A tree that may not split always gives the commonest class, or the mean."""
    return Candidate(DO_NOTHING, "cart", {"min_samples_split": 2**40}, balanced=False)


def of_family(name: str, chosen: ChosenProblem) -> Candidate:
    values = family_values(name, chosen)
    recipe, steps = recipe_of(name, values, chosen.problem), Steps()
    if issubclass(recipe.estimator, SingleTree):
        steps = TreeSession(chosen, recipe).history.steps
    return Candidate(
        FAMILIES[name].title, name, values, steps, ensembles.directions(chosen, recipe) or {}
    )


def all_pins(source_name: str) -> dict[Any, dict[str, Candidate]]:
    """By target and whether it has classes, then by title."""
    return record("pins", source_name)


def on_offer(chosen: ChosenProblem) -> dict[str, Candidate]:
    """By family, or by a pin's title."""
    return {name: of_family(name, chosen) for name in families_for(chosen, *_ROLES)} | pins(chosen)


def pins(chosen: ChosenProblem) -> dict[str, Candidate]:
    """Those made for the present task, since a numeric target can be taken as classes too."""
    return all_pins(chosen.opened.source.name).setdefault(task_of(chosen), {})


def task_of(chosen: ChosenProblem) -> Any:
    return chosen.problem.target_name, bool(chosen.problem.classes)


def current_name(chosen: ChosenProblem) -> str:
    names = [*families_for(chosen, *_ROLES), *pins(chosen)]
    return current(record("family"), "latest", family_for("tree", chosen), names)


def pin(candidate: Candidate, chosen: ChosenProblem, summary: str) -> None:
    own, problem = pins(chosen), chosen.problem
    number = next(
        n for n in range(1, len(own) + 2) if not any(t.startswith(f"Pin {n}:") for t in own)
    )
    title = f"Pin {number}: {candidate.title}, {summary}"
    own[title] = replace(
        candidate, title=title, inputs=tuple(problem.inputs), balanced=problem.task_spec.balanced
    )
