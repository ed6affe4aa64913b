"""A student's attempt at an exercise: starting it, keeping to it, handing it in, and leaving it.

The attempt is an ordinary workspace with an `ExerciseAttempt` in it. The autosave therefore keeps
it, and starting or leaving sets work aside just as opening a link does.
"""

from dataclasses import replace
from typing import Any

from engine import InputError
from engine.editing import step_records
from engine.models.registry import FAMILIES
from explorer.state import autosave, candidates
from explorer.state.candidates import Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.exercises import problems
from explorer.state.exercises.link import exercise_in
from explorer.state.exercises.records import (
    SUBMISSION,
    Exercise,
    ModelRecord,
    Submission,
    check_submission_size,
    fixed_choices,
)
from explorer.state.exercises.tasks import TASKS
from explorer.state.history import History
from explorer.state.link_format import EXERCISE, TABLE_PARAMETERS
from explorer.state.model_settings import family_for, setting_slot
from explorer.state.session import Owner, queue_message, view_state, workspace
from explorer.state.view_state import EXERCISES_PART
from explorer.state.workspace import ExerciseAttempt, TableChoices, Workspace, compacted

# The fields that an exercise and a workspace have in common.
_FIXED_FIELDS = ("table", "held_out_percent", "seed", "toy_rows", "toy_noise")
_MODEL_FIELDS = ("rising", "falling")  # of a table's choices, which belong to the student


def current_exercise() -> Exercise | None:
    """Return the exercise that the visitor is doing. If it cannot be opened any more, leave it."""
    if not (attempt := workspace().attempt):
        return None
    try:
        return exercise_in(attempt.link)
    except InputError as error:
        queue_message(str(error))
        leave()
        return None


def start(link: str) -> None:
    """Open the exercise in a link's parameter, or return to an attempt that this browser has."""
    try:
        exercise = exercise_in(link)
    except InputError as error:
        queue_message(str(error))
        return
    attempt = workspace().attempt
    if not (attempt and attempt.link == link):
        if attempt:  # this keeps the work from before any exercise at the head of the earlier work
            leave()
        _open(exercise, link)
    view_state().learn.part = EXERCISES_PART


def _open(exercise: Exercise, link: str) -> None:
    state = autosave.autosave_state()
    if state.current:  # even unchanged work is set aside, so that leaving returns to it
        state.current = state.current._replace(is_changed=True)
    if saved := next((one for one in state.earlier if one.address.get(EXERCISE) == link), None):
        autosave.bring_back(saved)
    else:
        autosave.replace_work(_starting_workspace(exercise, link), "link")
        state.offer = None


def _starting_workspace(exercise: Exercise, link: str) -> Workspace:
    task = TASKS[exercise.task]
    family = FAMILIES[task.family]
    work = Workspace(**{name: getattr(exercise, name) for name in _FIXED_FIELDS})
    work.attempt = ExerciseAttempt(link)
    work.families[task.role] = work.model = task.family
    work.settings = {
        setting_slot(family.group, name): value for name, value in task.settings.items()
    }
    choices = work.tables[exercise.table] = compacted(exercise.choices)
    # Whether the target has classes is not known until the table is read.
    for estimator in family.estimators if task.steps else ():
        history = History(step_records.as_records(task.steps))
        choices.for_target(choices.target or "").trees[estimator.__name__] = history
    return work


def leave() -> None:
    """Set the attempt aside, and bring back the work that it replaced."""
    state = autosave.autosave_state()
    learn = view_state().learn
    if saved := next((one for one in state.earlier if EXERCISE not in one.address), None):
        autosave.bring_back(saved)
        view_state().learn = learn
    else:
        table = workspace().table
        autosave.replace_work(Workspace(), "link")
        workspace().tables.pop(table or "", None)
        state.offer = None


def address_parameters(parameters: dict[str, str]) -> dict[str, str]:
    """Return a page's parameters, with the exercise in place of what it fixes, if one is open."""
    if not (attempt := workspace().attempt):
        return parameters
    # Back tells by the target that an entry of the history shows a model.
    fixed = set(TABLE_PARAMETERS) - {"target"}
    return {EXERCISE: attempt.link} | {k: text for k, text in parameters.items() if k not in fixed}


def is_fixed(owner: Owner, name: Any) -> bool:
    """Return whether an exercise fixes this choice, so that its widget should be disabled."""
    work = workspace()
    if not (work.attempt and (choices := work.tables.get(work.table or ""))):
        return False
    if owner is work:
        return name in _FIXED_FIELDS
    if owner is choices:
        return name not in _MODEL_FIELDS
    parts = [choices.used, choices.reading, *choices.reading.columns.values(), *choices.filters]
    return any(owner is part for part in (*parts, *choices.targets.values()))


def _restore_fixed_choices(exercise: Exercise) -> TableChoices:
    """Undo any change to what an exercise fixes, and return the student's choices for its table."""
    work = workspace()
    choices = work.for_table(exercise.table)
    is_changed = any(getattr(work, name) != getattr(exercise, name) for name in _FIXED_FIELDS)
    if not is_changed and fixed_choices(choices) == exercise.choices:
        return choices
    for name in _FIXED_FIELDS:
        setattr(work, name, getattr(exercise, name))
    restored = work.tables[exercise.table] = compacted(exercise.choices)
    restored.rising, restored.falling = choices.rising, choices.falling
    target, built = (one.for_target(restored.target or "") for one in (restored, choices))
    target.trees, target.pins, target.decisions = built.trees, built.pins, built.decisions
    queue_message(
        "The exercise fixes the table and the choices on the Data page, so that change was undone."
    )
    return restored


def is_hiding() -> bool:
    """Return whether the visitor is doing an exercise, and has yet to download their file."""
    attempt = workspace().attempt
    return bool(attempt and not attempt.is_handed_in)


def require_unhidden_sample(name: str) -> None:
    """Refuse a view that reads this sample by itself, while an exercise hides some of its rows."""
    if is_hiding() and workspace().table == name:
        raise InputError(
            "This step shows held-out scores on the exercise’s own table, so it waits until you "
            "have handed in."
        )


def chosen_problem(exercise: Exercise) -> ChosenProblem | None:
    """Return the problem for the student's pages, or None if its file has yet to be dropped in."""
    choices = _restore_fixed_choices(exercise)
    if not (source := problems.source_of(exercise)):
        return None
    chosen = problems.whole_problem(exercise, source)
    if is_hiding():
        chosen = problems.hidden_problem(chosen)
    opened = replace(chosen.opened, source=replace(chosen.opened.source, choices=choices))
    return replace(chosen, opened=opened)


def candidate_for(exercise: Exercise, chosen: ChosenProblem) -> Candidate:
    """Return the model that would be handed in: the pin in view, or that of the task's page."""
    role = TASKS[exercise.task].role
    pin = candidates.pinned(chosen).get(candidates.current_name(chosen))
    if pin and FAMILIES[pin.family].role == role:
        return pin
    return candidates.of_family(family_for(role, chosen), chosen)


def submission_text(exercise: Exercise, candidate: Candidate) -> str:
    """Return the content of the file with the student's name, answers and model."""
    attempt = workspace().attempt
    source = problems.source_of(exercise)
    assert attempt and source
    if not (name := " ".join(attempt.name.split())):
        raise InputError("Type your name before you hand in.")
    answers = tuple(attempt.answers.get(at, "").strip() for at in range(len(exercise.questions)))
    steps = step_records.as_records(candidate.steps)
    model = ModelRecord(candidate.family, dict(candidate.values), steps, dict(candidate.directions))
    content = SUBMISSION.written(
        Submission(name, answers, model, exercise, problems.table_sha256(source))
    )
    try:
        check_submission_size(len(content))
    except InputError as error:
        raise InputError(f"{error} Make the tree again with fewer edits.") from error
    return content.decode()
