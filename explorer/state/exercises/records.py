"""An exercise and the file that a student hands in, as records.

These records are the `exercise` parameter of a link, and the body of a submission file. Changing a
field's name or meaning therefore needs a new version of both, and a migration.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from engine import InputError
from engine.editing.step_records import StepRecord
from engine.export.saving.envelope import FileFormat, require
from explorer.state import checks, sources
from explorer.state.preparation import second_files
from explorer.state.workspace import (
    MAX_ANSWER_LENGTH,
    MAX_NAME_LENGTH,
    MAX_QUESTIONS,
    MAX_SEED,
    MAX_TOY_NOISE,
    SettingValue,
    TableChoices,
    TargetChoices,
    ToySize,
    compacted,
)

TaskName = Literal["build", "prune", "tune"]

# Each version only adds to the one before it, so the same records read them all.
SUBMISSION = FileFormat("submission", version=3)
MAX_SUBMISSION_BYTES = 250_000
MAX_TITLE_LENGTH = 60
MAX_QUESTION_LENGTH = 300
MAX_SIZE = 1000

Question = Annotated[str, Meta(min_length=1, max_length=MAX_QUESTION_LENGTH)]
Answer = Annotated[str, Meta(max_length=MAX_ANSWER_LENGTH)]


class Exercise(Struct, frozen=True, kw_only=True):
    """All that a teacher has fixed: the table, the hold-out, the task and the questions."""

    title: Annotated[str, Meta(min_length=1, max_length=MAX_TITLE_LENGTH)]
    task: TaskName
    max_size: Annotated[int, Meta(ge=2, le=MAX_SIZE)]  # a tree's leaves, or a booster's rounds
    measure: str  # the scorer's name in links
    questions: Annotated[tuple[Question, ...], Meta(max_length=MAX_QUESTIONS)]
    table: str  # its key in a workspace
    choices: TableChoices  # as `fixed_choices` returns them
    held_out_percent: Annotated[int, Meta(ge=5, le=50)] = 25
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] = 0
    toy_rows: ToySize = 400
    toy_noise: Annotated[float, Meta(ge=0, le=MAX_TOY_NOISE)] = 0.2

    def check(self) -> None:
        """Raise `InputError` if this app cannot open its table, or no teacher could have set it."""
        if not (self.choices.file or self.table in sources.built_in_titles()):
            raise InputError(
                f"The exercise is on the table “{self.table[:60]}”, which this app does not offer. "
                "Use the app on which it was set."
            )
        try:
            checks.check_table(self.table, self.choices)
            require(bool(self.choices.target), "it has no target")
            require(self.choices == fixed_choices(self.choices), "it comes with models")
            require(not second_files(self.choices.steps), "it joins a second file")
            file = self.choices.file
            require(not file or bool(file.sha256), "its file has no hash")
        except ValueError as error:
            raise InputError(f"The exercise is damaged: {error}.") from error


class ModelRecord(Struct, frozen=True):
    """How a student's model is made. It holds nothing that was fitted, and no score."""

    family: Annotated[str, Meta(max_length=40)]
    settings: dict[str, SettingValue]
    steps: Annotated[tuple[StepRecord, ...], Meta(max_length=2000)] = ()
    directions: dict[str, Annotated[int, Meta(ge=-1, le=1)]] = field(default_factory=dict)


class Submission(Struct, frozen=True):
    """The body of the file that a student hands in."""

    name: Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
    answers: Annotated[tuple[Answer, ...], Meta(max_length=MAX_QUESTIONS)]
    model: ModelRecord
    exercise: Exercise
    table_sha256: str  # a host may replace one of its tables before the files are marked


def fixed_choices(choices: TableChoices) -> TableChoices:
    """Return a copy of those choices about a table that an exercise fixes: the Data page's."""
    copy = compacted(choices)
    target = copy.for_target(copy.target or "")
    kind = TargetChoices(
        target.task,
        target.positive,
        quantile_percent=target.quantile_percent,
        exposure_column=target.exposure_column,
    )
    copy.targets = {copy.target or "": kind}
    copy.rising, copy.falling, copy.query = [], [], None
    return compacted(copy)


def check_submission_size(size: int) -> None:
    """Raise `InputError` if a submission file of this many bytes is too large."""
    if size > MAX_SUBMISSION_BYTES:
        raise InputError(
            f"The file has {size // 1000:,} kB, and a submission file may have up to "
            f"{MAX_SUBMISSION_BYTES // 1000} kB."
        )


def read_submission(content: bytes) -> Submission:
    """Decode a submission file, or raise an `InputError` that says what is wrong with it."""
    check_submission_size(len(content))
    if not content:
        raise InputError("The file is empty.")
    submission = SUBMISSION.read(content, Submission)
    with SUBMISSION.checking():
        has_each = len(submission.answers) == len(submission.exercise.questions)
        require(has_each, "its answers do not match its questions")
    return submission
