"""Candidates: models as the visitor has set them, which can be pinned and fitted to any rows.

Compare and Apply work on candidates. There is one for each family, which follows that family's
settings, and one for each pin, which keeps the settings that it had when it was pinned. A saved
model that suits the table is one too, though it is never fitted again.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, get_args

from engine import InputError
from engine.data.reading.notes import quote
from engine.editing import step_records
from engine.editing.steps import EditedFit
from engine.evaluation.comparison import Fitter
from engine.evaluation.decisions import DEFAULT_THRESHOLD
from engine.evaluation.fitting import fit_with_steps
from engine.models.registry import FAMILIES, Family, Role, family_of
from engine.problem.problem import Fit
from explorer.runtime import startup, work
from explorer.state import ensembles, saved_model
from explorer.state.choice import ChosenProblem
from explorer.state.history import Steps, pruning_in
from explorer.state.model_settings import (
    ModelSpec,
    families_for,
    family_for,
    family_values,
    spec_of,
)
from explorer.state.saved_model import SAVED, SavedModel
from explorer.state.session import choice_or_default, workspace
from explorer.state.tree_session import TreeSession
from explorer.state.workspace import Pin

MAX_PINS = 6
BASELINE = "Baseline"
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

    @classmethod
    def of_pin(cls, pin: Pin) -> "Candidate":
        """Return the model that a pin holds."""
        steps = step_records.from_records(pin.steps)
        inputs = tuple(pin.inputs)
        return cls(pin.title, pin.family, pin.settings, steps, pin.directions, inputs, pin.balanced)

    @property
    def abilities(self) -> Family:
        """Its entry in the registry."""
        return FAMILIES[self.family]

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
            raise InputError(f"{quote(self.title)} needs a column that can no longer be an input.")
        rows = chosen.opened.table.frame.iloc[problem.inputs.index][list(inputs)]
        task_spec = replace(problem.task_spec, balanced=balanced)
        changed = replace(problem, inputs=rows, task_spec=task_spec)
        return ChosenProblem(chosen.opened, changed, chosen.key.plus(inputs, balanced))

    def overridden_settings(self, chosen: ChosenProblem) -> dict[str, Any]:
        """Return the settings that its pruning fixes, if it has one."""
        spec = spec_of(self.family, self.values, chosen.problem)
        return TreeSession(chosen, spec).overridden_settings(pruning_in(self.steps))

    def spec(self, chosen: ChosenProblem) -> ModelSpec:
        """Return the model to fit, with the app's leaf cap and what its pruning overrides."""
        spec = spec_of(self.family, self.values, chosen.problem).with_leaf_cap()
        if spec.family.editable:
            return spec.with_settings(**self.overridden_settings(chosen))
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
        return self.edited_fit(chosen).fit

    def edited_fit(self, chosen: ChosenProblem) -> EditedFit:
        """Return that fit, with the reasons why any of its edits could not be made."""
        own_problem = self.problem_for(chosen)
        spec = self.spec(chosen)
        if spec.family.editable:
            return TreeSession(own_problem, spec).edited_fit(self.steps, pruning_in(self.steps))
        startup.wait_for(spec.kernels)
        return EditedFit(ensembles.fit_ensemble(own_problem, spec)[0])

    def with_settings(self, **values: Any) -> "Candidate":
        """Return a copy with these settings changed, and with no edits or pruning."""
        return replace(self, values={**self.values, **values}, steps=())

    def as_pin(self, number: int, name: str, chosen: ChosenProblem) -> Pin:
        """Return a pin of this model, with the columns and class weights that it has at present."""
        problem = self.problem_for(chosen).problem
        return Pin(
            number=number,
            name=name,
            has_classes=bool(problem.classes),
            family=self.family,
            settings=dict(self.values),
            steps=step_records.as_records(self.steps),
            directions=dict(self.directions),
            inputs=list(problem.inputs),
            balanced=problem.task_spec.balanced,
        )


@dataclass(frozen=True, kw_only=True)
class SavedCandidate(Candidate):
    """A model from a file. It has no settings, and is scored as it is on any rows."""

    saved: SavedModel

    @classmethod
    def of(cls, saved: SavedModel) -> "SavedCandidate":
        """Return a saved model, with the edits that the visitor has made if it is a single tree."""
        is_editable = family_of(saved.paired.model).editable
        steps = TreeSession.of_saved(saved).history.steps if is_editable else ()
        return cls(f"Saved: {saved.file.name}", SAVED, {}, steps, saved=saved)

    @property
    def abilities(self) -> Family:
        return family_of(self.saved.paired.model)

    def problem_for(self, chosen: ChosenProblem) -> ChosenProblem:
        return self.saved.chosen

    def key(self, chosen: ChosenProblem) -> work.Key:
        return self.saved.chosen.key.plus("candidate", self.steps)

    def fitter(self, chosen: ChosenProblem) -> Fitter:
        return replace(self.saved.paired, model=self.fitted(chosen).model).fit_on

    def edited_fit(self, chosen: ChosenProblem) -> EditedFit:
        if self.steps:
            return TreeSession.of_saved(self.saved).current()
        return EditedFit(self.saved.paired.fit_on(self.saved.chosen.problem))


def baseline() -> Candidate:
    """Return a tree that may not split, and so predicts the best constant."""
    return Candidate(BASELINE, "cart", {"min_samples_split": 2**40}, balanced=False)


def of_family(name: str, chosen: ChosenProblem) -> Candidate:
    """Return this family's model, with the settings and edits that the visitor has given it."""
    values = family_values(name, chosen)
    spec = spec_of(name, values, chosen.problem)
    steps = TreeSession(chosen, spec).history.steps if spec.family.editable else ()
    directions = ensembles.monotone_constraints(chosen, spec) or {}
    return Candidate(FAMILIES[name].title, name, values, steps, directions)


def available(chosen: ChosenProblem) -> dict[str, Candidate]:
    """Return every candidate for this problem, keyed by its family's name, a pin's key or SAVED."""
    families = {name: of_family(name, chosen) for name in families_for(chosen, *_ROLES)}
    return _saved(chosen) | families | pinned(chosen)


def _saved(chosen: ChosenProblem) -> dict[str, Candidate]:
    saved = saved_model.on_table(chosen)
    return {SAVED: SavedCandidate.of(saved)} if isinstance(saved, SavedModel) else {}


def current_name(chosen: ChosenProblem) -> str:
    """Return the key in `available` of the model that the visitor last worked on."""
    if saved_model.current(chosen):
        return SAVED
    names = [*families_for(chosen, *_ROLES), *pins(chosen)]
    return choice_or_default(workspace(), "model", family_for("tree", chosen), names)


def current_fit(chosen: ChosenProblem) -> Fit:
    """Return that model's fit, with the visitor's threshold."""
    return with_threshold(available(chosen)[current_name(chosen)].fitted(chosen), chosen)


def with_threshold(fit: Fit, chosen: ChosenProblem) -> Fit:
    """Return a fit with the visitor's threshold."""
    if (threshold := chosen.decision.threshold) == DEFAULT_THRESHOLD:
        return fit
    return fit.of(fit.model.with_threshold(fit.model.classes_[fit.problem.positive], threshold))


def choose_model(name: str) -> None:
    """Make this family or pin the current model. A family becomes that of its own page too."""
    workspace().model = name
    if name in FAMILIES:
        workspace().families[FAMILIES[name].role] = name


def all_pins(chosen: ChosenProblem) -> list[Pin]:
    """Return the pins that were made for the present target, as classes or as a number."""
    has_classes = bool(chosen.problem.classes)
    return [pin for pin in chosen.target_choices.pins if pin.has_classes == has_classes]


def pins(chosen: ChosenProblem) -> dict[str, Pin]:
    """Return those of them whose family can be fitted to its kind of number, by their keys."""
    offered = families_for(chosen, *_ROLES)
    return {pin.key: pin for pin in all_pins(chosen) if pin.family in offered}


def pinned(chosen: ChosenProblem) -> dict[str, Candidate]:
    """Return the models of those pins, by the same keys."""
    return {key: Candidate.of_pin(pin) for key, pin in pins(chosen).items()}


def add_pin(candidate: Candidate, chosen: ChosenProblem, name: str) -> Pin:
    """Pin a candidate, under the lowest number that is free."""
    taken = {pin.number for pin in all_pins(chosen)}
    pin = candidate.as_pin(next(n for n in count(1) if n not in taken), name, chosen)
    chosen.target_choices.pins.append(pin)
    return pin


def remove_pin(pin: Pin, chosen: ChosenProblem) -> None:
    """Unpin a model. The next pin may take its number, and must not be mistaken for it."""
    target_choices = chosen.target_choices
    target_choices.pins = [other for other in target_choices.pins if other is not pin]
    if workspace().model == pin.key:
        workspace().model = None
