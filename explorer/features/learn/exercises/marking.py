"""Marking handed-in files: each model is fitted again from its settings and edits, and scored.

A file holds no score, so none can be forged. Whatever is wrong with one file becomes the note in
its own row, and the other files are marked all the same.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from time import thread_time

import msgspec

from engine import InputError, progress
from engine.data.reading.notes import list_in_words, quote
from engine.editing.steps import EditedFit
from engine.evaluation.fitting import fit_and_edit
from engine.export.saving.envelope import require
from engine.inspection.segments import leaf_rules
from engine.models.registry import FAMILIES
from engine.problem.problem import Fit
from engine.render.phrasing import Phrasing
from engine.render.wording import counted
from explorer.runtime import startup, work
from explorer.runtime.hosting import host
from explorer.runtime.memory_guard import MemoryLimitExceeded
from explorer.runtime.scheduling import HostLimitExceeded
from explorer.state import candidates, checks
from explorer.state.candidates import Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.exercises import problems, tasks
from explorer.state.exercises.records import (
    SUBMISSION,
    Exercise,
    Submission,
    read_submission,
)
from explorer.state.model_settings import family_settings, starting_values
from explorer.state.workspace import Pin

MAX_FILES = 200
# One model may use this share of the host's time limit, so that it cannot stop the whole job.
_TIME_SHARE_OF_A_MODEL = 0.25
_MAX_RULES_LISTED = 50


@dataclass(frozen=True)
class DroppedFile:
    """A file that the teacher has dropped in, as far as it could be read."""

    name: str
    submission: Submission | None
    error: str = ""  # why it could not be read

    @classmethod
    def read(cls, name: str, content: bytes) -> "DroppedFile":
        try:
            return cls(name, read_submission(content))
        except InputError as error:
            return cls(name, None, str(error))


@dataclass(frozen=True)
class ModelScores:
    """What fitting and scoring one model found."""

    held_out: float
    training: float
    model: str  # its family and size
    columns: str  # those that a single tree splits on, in order
    details: str  # a single tree's rules, or another model's settings
    broken_rule: str
    edit_failures: tuple[str, ...]


@dataclass(frozen=True)
class MarkedRow:
    """One row of the marks: a file, or a model to compare the class with."""

    name: str
    file: DroppedFile | None = None
    candidate: Candidate | None = None
    scores: ModelScores | None = None
    note: str = ""


def exercise_id(exercise: Exercise) -> str:
    """Return a hash that two exercises share only if they are the same."""
    return hashlib.sha256(msgspec.json.encode(exercise, order="sorted")).hexdigest()


def exercises_in(files: list[DroppedFile]) -> dict[str, tuple[Exercise, int]]:
    """Return each exercise of these files by its id, with its number of files, the most first."""
    found = [file.submission.exercise for file in files if file.submission]
    ids = list(map(exercise_id, found))
    return {key: (found[ids.index(key)], count) for key, count in Counter(ids).most_common()}


def candidate_in(submission: Submission, chosen: ChosenProblem) -> Candidate:
    """Return a file's model, or raise `InputError` unless this app's own controls can make it."""
    model = submission.model
    problem = chosen.problem
    trees = model.settings.get("n_estimators")
    if isinstance(trees, int) and trees > host().trees:
        raise InputError(
            f"The model is too large for this host: it has {trees:,} trees, and the limit is "
            f"{host().trees:,}. Mark it on your own computer."
        )
    pin = Pin(
        number=1,
        name="",
        has_classes=bool(problem.classes),
        inputs=list(problem.inputs),
        balanced=problem.task_spec.balanced,
        **msgspec.structs.asdict(model),
    )
    with SUBMISSION.checking():
        checks.check_pin(pin, "model")
        require(model.directions.keys() <= set(pin.inputs), "a constraint names no input")
        return replace(Candidate.of_pin(pin), title=submission.name)


def references(exercise: Exercise, chosen: ChosenProblem) -> list[Candidate]:
    """Return the models with which a class is compared. No choice of the visitor's affects them.

    The automatic tree is CART's own, grown best split first to the task's number of leaves. Beside
    boosters it has the app's starting settings, and so does the untuned booster.
    """
    task = tasks.TASKS[exercise.task]

    def starting(title: str, family: str, **changes: object) -> Candidate:
        values = starting_values(family_settings(family, chosen), chosen)
        return Candidate(title, family, values | changes)

    if task.role == "tree":
        size = {"max_depth": None, "max_leaf_nodes": exercise.max_size}
        found = [starting("Automatic tree", "cart", **size)]
    else:
        booster = starting("Untuned booster", task.family)
        rounds = min(booster.values["n_estimators"], exercise.max_size)
        found = [starting("Automatic tree", "cart"), booster.with_settings(n_estimators=rounds)]
    return [*found, candidates.baseline()]


def score_model(exercise: Exercise, candidate: Candidate, chosen: ChosenProblem) -> ModelScores:
    """Fit a model to the training rows, score it, and hold it to the task's rule."""
    problem = candidate.problem_for(chosen).problem
    if FAMILIES[candidate.family].editable:
        spec = candidate.spec(chosen)
        startup.wait_for(spec.kernels)
        edited = fit_and_edit(problem, spec.build(), candidate.steps)
    else:
        edited = EditedFit(candidate.fitter(chosen)(problem))
    fit = edited.fit
    outputs = fit.model.outputs(fit.features)
    scorer = problems.scorer_of(exercise, problem)
    held_out, training = (
        scorer.on(problem, rows, outputs[rows])
        for rows in (problem.held_out_rows, fit.problem.training_rows)
    )
    if FAMILIES[candidate.family].single_tree:
        columns, details = _split_columns(fit), _rules_text(fit)
    else:
        columns, details = "", ", ".join(f"{k}={value}" for k, value in candidate.values.items())
    model = tasks.model_text(candidate, edited)
    fault = tasks.broken_rule(exercise, candidate, edited)
    return ModelScores(held_out, training, model, columns, details, fault, edited.edit_failures)


def _split_columns(fit: Fit) -> str:
    tree, columns = fit.model.tree_, fit.model.schema_.columns
    return ", ".join(dict.fromkeys(columns[tree.split_column(at)].name for at in tree.split_order))


def _rules_text(fit: Fit) -> str:
    """Write a line for each leaf, with its conditions and its prediction."""
    tree = fit.model.tree_
    if tree.leaf_count > _MAX_RULES_LISTED:
        return f"More than {_MAX_RULES_LISTED} leaves"
    phrasing = Phrasing(fit.model.schema_, fit.features)
    classes = fit.problem.classes
    decided = fit.model.decide(tree.value) if classes else None
    lines = []
    for leaf, rule in leaf_rules(tree).items():
        conditions = " and ".join(phrasing.path_phrase(one, True) for one in rule) or "All rows"
        prediction = f"{tree.value[leaf, 0]:.6g}" if decided is None else classes[decided[leaf]]
        lines.append(f"{conditions} → {prediction}")
    return "\n".join(lines)


@contextmanager
def _time_limit_of_a_model() -> Iterator[None]:
    """End the block with `InputError` once it has used one model's share of the host's time."""
    limit = host().fit_seconds * _TIME_SHARE_OF_A_MODEL
    began = thread_time()
    report = progress.listener()

    def check(share_done: float) -> None:
        report(share_done)
        if thread_time() - began > limit:
            raise InputError(
                f"The model is too slow for this host, which gives each file {limit:g} seconds. "
                "Mark it on your own computer."
            )

    with progress.listening(check):
        yield


@dataclass(eq=False)
class MarkingJob:
    """The marking of some files for one exercise, which can be stopped and taken up again."""

    exercise: Exercise
    files: list[DroppedFile]
    table_sha256: str
    marked: list[MarkedRow] = field(default_factory=list)  # one for each of the first files
    references: list[MarkedRow] = field(default_factory=list)
    stop_reason: str = ""  # why the host ended the last run early

    def run(self, chosen: ChosenProblem) -> None:
        """Mark the remaining files as one piece of work, within the host's limits."""
        if self.stop_reason or (self.references and len(self.marked) == len(self.files)):
            return
        first = len(self.marked)
        key = chosen.scoring_key(chosen.key.unshared)
        try:
            work.run_with_progress(key, lambda: self._mark_remaining(chosen), "Marking", False)
        except HostLimitExceeded as error:
            work.status().empty()
            self.stop_reason = str(error)
            # A model can pass a limit between its reports. It must not stop the next run too.
            is_to_blame = isinstance(error, MemoryLimitExceeded) or len(self.marked) == first
            if self.references and is_to_blame and (summary := getattr(error, "summary", "")):
                file = self.files[len(self.marked)]
                self.marked.append(_unscored(file, f"The model is {summary}."))

    def _mark_remaining(self, chosen: ChosenProblem) -> None:
        if not self.references:
            with progress.portion(0, 0):
                self.references = [
                    self._scored(MarkedRow(one.title, None, one), chosen)
                    for one in references(self.exercise, chosen)
                ]
        for at in range(len(self.marked), len(self.files)):
            with progress.portion(at / len(self.files), (at + 1) / len(self.files)):
                progress.report(0)
                self.marked.append(self._marked(self.files[at], chosen))

    def _marked(self, file: DroppedFile, chosen: ChosenProblem) -> MarkedRow:
        if not (submission := file.submission):
            return _unscored(file, file.error)
        if submission.exercise != self.exercise:
            return _unscored(file, _other_exercise_note(submission.exercise, self.exercise))
        earlier = [row.file for row in self.marked if row.file and row.file.submission]
        if same := next((one for one in earlier if one.submission == submission), None):
            return _unscored(file, f"It is a duplicate of {quote(same.name)}.")
        try:
            candidate = candidate_in(submission, chosen)
        except InputError as error:
            return _unscored(file, str(error))
        row = self._scored(MarkedRow(submission.name, file, candidate), chosen)
        return replace(row, note=" ".join(filter(None, [row.note, *self._warnings(row)])))

    def _scored(self, row: MarkedRow, chosen: ChosenProblem) -> MarkedRow:
        assert row.candidate
        try:
            with _time_limit_of_a_model(), SUBMISSION.checking():
                return replace(row, scores=score_model(self.exercise, row.candidate, chosen))
        except MemoryLimitExceeded as error:
            return replace(row, note=f"The model is {error.summary}. {error}")
        except HostLimitExceeded:  # the whole job's time is up, or others have the memory
            raise
        except InputError as error:
            return replace(row, note=str(error))

    def _warnings(self, row: MarkedRow) -> Iterator[str]:
        """Yield what a teacher should know about a file that belongs to the exercise."""
        assert row.file and row.file.submission
        if row.scores and row.scores.broken_rule:
            yield f"It does not meet the task. {row.scores.broken_rule}"
        if row.scores and (failures := row.scores.edit_failures):
            reasons = list_in_words(list(dict.fromkeys(failures)))
            yield f"{counted(len(failures), 'edit')} could not be made, because {reasons}."
        if row.file.submission.table_sha256 != self.table_sha256:
            yield "It was made on another version of the table."
        for other in self.files:
            theirs = other.submission
            if not theirs or theirs.name.casefold() != row.name.casefold():
                continue
            if theirs != row.file.submission and theirs.exercise == self.exercise:
                yield f"A different file, {quote(other.name)}, has the same name in it."
                break

    def rows(self, sign: int) -> list[MarkedRow]:
        """Return every row: those that meet the task from the best, and then the others.

        `sign` is 1 if a higher score is better, and −1 if a lower one is.
        """
        waiting = [_unscored(file, "Not marked yet.") for file in self.files[len(self.marked) :]]

        def rank(row: MarkedRow) -> tuple[int, float]:
            if not row.scores:
                return 2, 0.0
            return int(bool(row.file and row.scores.broken_rule)), -sign * row.scores.held_out

        return sorted([*self.references, *self.marked, *waiting], key=rank)


def _unscored(file: DroppedFile, note: str) -> MarkedRow:
    return MarkedRow(file.submission.name if file.submission else "", file, note=note)


def _other_exercise_note(other: Exercise, marked: Exercise) -> str:
    if other.title != marked.title:
        return f"It belongs to another exercise, {quote(other.title, 60)}."
    return "It belongs to another version of this exercise, with other settings or questions."
