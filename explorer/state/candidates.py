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
from explorer.runtime import startup, work
from explorer.state import ensembles
from explorer.state.choice import ChosenProblem
from explorer.state.history import Steps, pruning_in
from explorer.state.model_settings import (
    ModelSpec,
    families_for,
    family_for,
    family_values,
    spec_of,
)
from explorer.state.session import choice_or_default, record
from explorer.state.tree_session import TreeSession

MOST_PINS = 6
DO_NOTHING = "Do nothing"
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

    def has_its_inputs(self, chosen: ChosenProblem) -> bool:
        kinds, task_spec = chosen.opened.table.kinds, chosen.problem.task_spec
        return all(name in kinds and not task_spec.role_of(name) for name in self.inputs or ())

    def problem_for(self, chosen: ChosenProblem) -> ChosenProblem:
        """The same rows and hold-out, with this model's columns and class weights."""
        problem, table = chosen.problem, chosen.opened.table
        inputs = self.inputs or tuple(problem.inputs)
        balanced = problem.task_spec.balanced if self.balanced is None else self.balanced
        if (inputs, balanced) == (tuple(problem.inputs), problem.task_spec.balanced):
            return chosen
        if not self.has_its_inputs(chosen):
            raise InputError(f"{quoted(self.title)} needs a column that can no longer be an input.")
        rows = table.frame.iloc[problem.inputs.index][list(inputs)]
        posed = replace(
            problem, inputs=rows, task_spec=replace(problem.task_spec, balanced=balanced)
        )
        return ChosenProblem(chosen.opened, posed, chosen.key.plus(inputs, balanced))

    def spec(self, chosen: ChosenProblem) -> ModelSpec:
        """With the app's limits on size, and with what a pruning takes over from the sliders."""
        spec = spec_of(self.family, self.values, chosen.problem)
        if issubclass(spec.estimator, SingleTree):
            taken_over = TreeSession(chosen, spec).overridden_settings(pruning_in(self.steps))
            return spec.with_leaf_cap().with_settings(**taken_over)
        if issubclass(spec.estimator, Forest):
            return spec.with_leaf_cap()
        return (
            spec.with_settings(monotone_constraints=dict(self.directions))
            if self.directions
            else spec
        )

    def key(self, chosen: ChosenProblem) -> work.Key:
        key = self.problem_for(chosen).key.plus("candidate", self.spec(chosen).identity, self.steps)
        return chosen.scoring_key(key)

    def fitter(self, chosen: ChosenProblem) -> Fitter:
        spec = self.spec(chosen)
        startup.wait_for(spec.kernels)
        return lambda problem: fit_with_steps(problem, spec.build(), self.steps)

    def fitted(self, chosen: ChosenProblem) -> Fit:
        """The very fit that Grow or Ensemble shows, if it is still at hand."""
        posed, spec = self.problem_for(chosen), self.spec(chosen)
        if issubclass(spec.estimator, SingleTree):
            return TreeSession(posed, spec).edited_fit(self.steps, pruning_in(self.steps)).fit
        startup.wait_for(spec.kernels)
        return ensembles.fit_ensemble(posed, spec)[0]

    def with_settings(self, **values: Any) -> "Candidate":
        """Other settings, on a tree that is neither edited nor pruned by hand."""
        return replace(self, values={**self.values, **values}, steps=())


def do_nothing() -> Candidate:
    """A tree that may not split always gives the commonest class, or the mean."""
    return Candidate(DO_NOTHING, "cart", {"min_samples_split": 2**40}, balanced=False)


def of_family(name: str, chosen: ChosenProblem) -> Candidate:
    values = family_values(name, chosen)
    spec, steps = spec_of(name, values, chosen.problem), Steps()
    if issubclass(spec.estimator, SingleTree):
        steps = TreeSession(chosen, spec).history.steps
    return Candidate(
        FAMILIES[name].title,
        name,
        values,
        steps,
        ensembles.monotone_constraints(chosen, spec) or {},
    )


def all_pins(source_name: str) -> dict[Any, dict[str, Candidate]]:
    """By target and whether it has classes, then by title."""
    return record("pins", source_name)


def available(chosen: ChosenProblem) -> dict[str, Candidate]:
    """By family, or by a pin's title."""
    return {name: of_family(name, chosen) for name in families_for(chosen, *_ROLES)} | pins(chosen)


def pins(chosen: ChosenProblem) -> dict[str, Candidate]:
    """Those made for the present task, since a numeric target can be taken as classes too."""
    return all_pins(chosen.opened.source.name).setdefault(task_of(chosen), {})


def task_of(chosen: ChosenProblem) -> Any:
    return chosen.problem.target_name, bool(chosen.problem.classes)


def current_name(chosen: ChosenProblem) -> str:
    names = [*families_for(chosen, *_ROLES), *pins(chosen)]
    return choice_or_default(record("family"), "latest", family_for("tree", chosen), names)


def pin(candidate: Candidate, chosen: ChosenProblem, summary: str) -> None:
    own, problem = pins(chosen), chosen.problem
    number = next(
        n for n in range(1, len(own) + 2) if not any(t.startswith(f"Pin {n}:") for t in own)
    )
    title = f"Pin {number}: {candidate.title}, {summary}"
    own[title] = replace(
        candidate, title=title, inputs=tuple(problem.inputs), balanced=problem.task_spec.balanced
    )
