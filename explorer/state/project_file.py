"""What a project file holds. Settings are values, so that rewording a slider breaks no file."""

from datetime import date
from typing import Annotated, Any, Literal

from msgspec import Meta

from engine.data.reading.choices import Kind
from engine.evaluation.decisions import LARGEST_COST
from engine.export.saving.envelope import FileFormat, SavedRecord

PROJECT = FileFormat("project", version=1)

Cost = Annotated[float, Meta(ge=0, le=LARGEST_COST)]
Steps = Annotated[list[Any], Meta(max_length=2000)]  # as `analysis.steps` writes them


class Sample(SavedRecord, frozen=True, tag="sample"):
    name: str


class Toy(SavedRecord, frozen=True, tag="toy"):
    name: str
    rows: int
    noise: float


class OwnFile(SavedRecord, frozen=True, tag="file"):
    name: str
    sha256: str
    content: bytes | None  # only if the user asked for it


class ReadingChoices(SavedRecord, frozen=True):
    sheet: str | None
    separator: str | None
    encoding: str | None
    header_row: Annotated[int, Meta(ge=0, le=10**9)] | None
    columns: dict[str, dict[str, Any]]


class Filter(SavedRecord, frozen=True):
    column: str
    kind: Kind
    levels: list[str]
    low: float | date | None
    high: float | date | None


class TaskChoices(SavedRecord, frozen=True):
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


class Edited(SavedRecord, frozen=True):
    target: str
    estimator: str
    steps: Steps


class Pin(SavedRecord, frozen=True):
    target: str
    has_classes: bool
    title: Annotated[str, Meta(pattern="^Pin ", max_length=200)]
    family: str
    values: dict[str, Any]
    steps: Steps
    directions: dict[str, Annotated[int, Meta(ge=-1, le=1)]]
    inputs: list[str]
    balanced: bool


class Decision(SavedRecord, frozen=True):
    target: str
    positive: str
    threshold: Annotated[float, Meta(ge=0.01, le=0.99)]
    miss: Cost
    false_alarm: Cost


class Project(SavedRecord, frozen=True):
    table: Sample | Toy | OwnFile
    reading: ReadingChoices
    question: TaskChoices
    families: dict[str, str]  # by role, and the `latest`, which may be a pin's title
    settings: dict[str, Any]  # those that the user has set, as "group:name"
    rising: list[str]
    falling: list[str]
    edited: list[Edited]
    pins: list[Pin]
    decisions: list[Decision]
    measure: str | None
    folds: int | None
