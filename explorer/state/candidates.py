"""Candidates: models as the visitor has set them, which can be pinned and fitted to any rows.

Compare and Apply work on candidates. There is one for each family, which follows that family's
settings, and one for each pin, which keeps the settings that it had when it was pinned.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, get_args

from engine import InputError
from engine.evaluation.comparison import Fitter
from engine.evaluation.experiment import fit_with_steps
from engine.models.registry import FAMILIES, Role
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

MAX_PINS = 6
DO_NOTHING = "Do nothing"
_ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class Candidate:
    """All that is needed to fit one model again: its family, settings, edits and columns."""

    title: str
    family: str  # its name in the registry
    values: Mapping[str, Any]  # of the settings that the app offers
    steps: Steps = ()  # a single tree's edits and pruning
    directions: Mapping[str, int] = field(default_factory=dict)  # monotone constraints
    # A pinned model keeps these two, whatever is later chosen on the Data page.
    inputs: tuple[str, ...] | None = None
    balanced: bool | None = None

    def has_its_inputs(self, chosen: ChosenProblem) -> bool:
        """Return whether its columns are all in the table, with none now the target or the like."""
        kinds = chosen.opened.table.kinds
        task_spec = chosen.problem.task_spec
        return all(name in kinds and not task_spec.role_of(name) for name in self.inputs or ())

    def problem_for(self, chosen: ChosenProblem) -> ChosenProblem:
        """Return the chosen rows and hold-out, with this model's columns and class weights."""
        problem = chosen.problem
        inputs = self.inputs or tuple(problem.inputs)
        balanced = problem.task_spec.balanced if self.balanced is None else self.balanced
        if (inputs, balanced) == (tuple(problem.inputs), problem.task_spec.balanced):
            return chosen
        if not self.has_its_inputs(chosen):
            raise InputError(f"{quoted(self.title)} needs a column that can no longer be an input.")
        rows = chosen.opened.table.frame.iloc[problem.inputs.index][list(inputs)]
        task_spec = replace(problem.task_spec, balanced=balanced)
        changed = replace(problem, inputs=rows, task_spec=task_spec)
        return ChosenProblem(chosen.opened, changed, chosen.key.plus(inputs, balanced))

    def spec(self, chosen: ChosenProblem) -> ModelSpec:
        """Return the model to fit, with the app's leaf cap and what its pruning overrides."""
        spec = spec_of(self.family, self.values, chosen.problem).with_leaf_cap()
        if spec.family.editable:
            overridden = TreeSession(chosen, spec).overridden_settings(pruning_in(self.steps))
            return spec.with_settings(**overridden)
        if spec.family.monotone and self.directions:
            return spec.with_settings(monotone_constraints=dict(self.directions))
        return spec

    def key(self, chosen: ChosenProblem) -> work.Key:
        """Return the cache key under which results about this model are kept."""
        key = self.problem_for(chosen).key.plus("candidate", self.spec(chosen).identity, self.steps)
        return chosen.scoring_key(key)

    def fitter(self, chosen: ChosenProblem) -> Fitter:
        """Return a function that fits this model to any problem, such as a fold."""
        spec = self.spec(chosen)
        startup.wait_for(spec.kernels)
        return lambda problem: fit_with_steps(problem, spec.build(), self.steps)

    def fitted(self, chosen: ChosenProblem) -> Fit:
        """Return the model fitted to the training rows. It shares Grow's and Ensemble's cache."""
        own_problem = self.problem_for(chosen)
        spec = self.spec(chosen)
        if spec.family.editable:
            return TreeSession(own_problem, spec).edited_fit(self.steps, pruning_in(self.steps)).fit
        startup.wait_for(spec.kernels)
        return ensembles.fit_ensemble(own_problem, spec)[0]

    def with_settings(self, **values: Any) -> "Candidate":
        """Return a copy with these settings changed, and with no edits or pruning."""
        return replace(self, values={**self.values, **values}, steps=())

    def as_pin(self, title: str, chosen: ChosenProblem) -> "Candidate":
        """Return a copy that keeps the present columns and class weights."""
        problem = chosen.problem
        balanced = problem.task_spec.balanced
        return replace(self, title=title, inputs=tuple(problem.inputs), balanced=balanced)


def do_nothing() -> Candidate:
    """Return a tree that may not split, and so predicts the commonest class or the mean."""
    return Candidate(DO_NOTHING, "cart", {"min_samples_split": 2**40}, balanced=False)


def of_family(name: str, chosen: ChosenProblem) -> Candidate:
    """Return this family's model, with the settings and edits that the visitor has given it."""
    values = family_values(name, chosen)
    spec = spec_of(name, values, chosen.problem)
    steps = TreeSession(chosen, spec).history.steps if spec.family.editable else ()
    directions = ensembles.monotone_constraints(chosen, spec) or {}
    return Candidate(FAMILIES[name].title, name, values, steps, directions)


def available(chosen: ChosenProblem) -> dict[str, Candidate]:
    """Return every candidate for this problem, keyed by its family's name or its pin's title."""
    return {name: of_family(name, chosen) for name in families_for(chosen, *_ROLES)} | pins(chosen)


def current_name(chosen: ChosenProblem) -> str:
    """Return the key in `available` of the model that the visitor last worked on."""
    names = [*families_for(chosen, *_ROLES), *pins(chosen)]
    return choice_or_default(record("family"), "latest", family_for("tree", chosen), names)


def all_pins(source_name: str) -> dict[tuple[str, bool], dict[str, Candidate]]:
    """Return a table's pins, keyed first as `task_of` gives, and then by title."""
    return record("pins", source_name)


def task_of(chosen: ChosenProblem) -> tuple[str, bool]:
    """Return the target's name and whether it has classes. A number can be taken either way."""
    return chosen.problem.target_name, bool(chosen.problem.classes)


def pins(chosen: ChosenProblem) -> dict[str, Candidate]:
    """Return the pins that were made for the present target and task, by title."""
    return all_pins(chosen.opened.source.name).setdefault(task_of(chosen), {})


def pin(candidate: Candidate, chosen: ChosenProblem, summary: str) -> None:
    """Pin a candidate, under the lowest number that is free."""
    pinned = pins(chosen)
    number = next(n for n in count(1) if not any(t.startswith(f"Pin {n}:") for t in pinned))
    title = f"Pin {number}: {candidate.title}, {summary}"
    pinned[title] = candidate.as_pin(title, chosen)
