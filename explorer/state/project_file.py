"""The records of a project file.

Their keys are a saved format, so changing one needs a new version and a migration. Settings are
saved as values and not as their widgets' labels, so that rewording a slider breaks no file.
"""

from datetime import date
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from engine.data.reading.choices import Kind
from engine.evaluation.decisions import LARGEST_COST
from engine.export.saving.envelope import FileFormat, SavedRecord

PROJECT = FileFormat("project", version=1)

Cost = Annotated[float, Meta(ge=0, le=LARGEST_COST)]
StepData = Annotated[list[Any], Meta(max_length=2000)]  # as `step_records.as_data` writes them


class Sample(SavedRecord, frozen=True, tag="sample"):
    """One of the app's samples, or of the host's own tables."""

    name: str


class Toy(SavedRecord, frozen=True, tag="toy"):
    """A generated table."""

    name: str
    rows: int
    noise: float


class OwnFile(SavedRecord, frozen=True, tag="file"):
    """The user's own file, which is recognised again by its hash."""

    name: str
    sha256: str
    content: bytes | None  # only if the user asked for it


class ReadingChoices(SavedRecord, frozen=True):
    """The user's overrides of how a file is read. None leaves a choice to the reader."""

    sheet: str | None
    separator: str | None
    encoding: str | None
    header_row: Annotated[int, Meta(ge=0, le=10**9)] | None
    columns: dict[str, dict[str, Any]]


AUTOMATIC_READING = ReadingChoices(None, None, None, None, {})


class Filter(SavedRecord, frozen=True):
    """The levels, or the range, that a row must have in one column to be used."""

    column: str
    kind: Kind
    levels: list[str]
    low: float | date | None
    high: float | date | None


class TaskChoices(SavedRecord, frozen=True):
    """What is predicted, from which columns and rows, and which rows are held out."""

    target: str
    task: Literal["classes", "number"] | None
    positive: str | None
    used: dict[str, bool]
    filters: list[Filter]
    weight_column: str | None
    balanced: bool
    held_out_percent: Annotated[int, Meta(ge=5, le=50)]
    split: Literal["random", "date", "group"]
    split_column: str | None
    seed: Annotated[int, Meta(ge=0, lt=2**31)]


class EditedTree(SavedRecord, frozen=True):
    """The edits and pruning of the tree for one target and one estimator class."""

    target: str
    estimator: str
    steps: StepData


class Pin(SavedRecord, frozen=True):
    """A pinned `Candidate`, with the task that it was pinned for."""

    target: str
    has_classes: bool
    title: Annotated[str, Meta(pattern="^Pin ", max_length=200)]
    family: str
    values: dict[str, Any]
    steps: StepData
    directions: dict[str, Annotated[int, Meta(ge=-1, le=1)]]
    inputs: list[str]
    balanced: bool


class Decision(SavedRecord, frozen=True):
    """The probability threshold for one positive class, and the costs of the two errors."""

    target: str
    positive: str
    threshold: Annotated[float, Meta(ge=0.01, le=0.99)]
    miss: Cost
    false_alarm: Cost


class Project(SavedRecord, frozen=True):
    """All the choices that were made on one table."""

    table: Sample | Toy | OwnFile
    reading: ReadingChoices
    task: TaskChoices = field(name="question")
    families: dict[str, str]  # by role, and the `latest`, which may be a pin's title
    settings: dict[str, Any]  # those that the user has set, as "group:name"
    rising: list[str]  # the columns with monotone constraints
    falling: list[str]
    edited: list[EditedTree]
    pins: list[Pin]
    decisions: list[Decision]
    measure: str | None  # the Compare page's scorer
    folds: int | None
