"""The workspace: every choice of the visitor's that decides a model, and none of their rows.

A field that is None has not been chosen, so its default follows the table. A choice that does not
suit the table at present is kept, and gives way to the default where it is used.

These records are also the body of a project file. Changing a field's name or meaning therefore
needs a new version of that format, and a migration.
"""

from datetime import date
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

from engine.data.reading.choices import Kind
from engine.editing.step_records import StepRecord
from engine.evaluation.decisions import DEFAULT_THRESHOLD, LARGEST_COST
from engine.export.report_content import MAX_NOTES_LENGTH, MAX_TITLE_LENGTH
from engine.export.saving.envelope import FileFormat
from engine.inspection.segment_rules import NamedRule, SegmentRule
from engine.models.registry import Role
from engine.problem.task_spec import HoldOutMethod, Task
from explorer.state.column_overrides import ColumnOverrides
from explorer.state.file_reference import FileReference
from explorer.state.history import History
from explorer.state.preparation_steps import PreparationSteps

Record = TypeVar("Record", bound=Struct)
# Settings are kept as values, not as their widgets' labels, so rewording a slider breaks nothing.
SettingValue = None | bool | int | float | str | tuple[str, ...]
Cost = Annotated[float, Meta(ge=0, le=LARGEST_COST)]
ToySize = Literal[20, 50, 100, 200, 400, 1000, 2000, 5000]
LeastRows = Literal[10, 20, 50, 100, 200, 500, 1000, 2000, 5000]
CoveragePercent = Literal[50, 80, 90, 95, 99]
QuantilePercent = Literal[1, 5, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 95, 99]
LARGEST_AMOUNT = 1e12
Amount = Annotated[float, Meta(ge=0, le=LARGEST_AMOUNT)]

# The same records read versions 2 to 4. `with_first_reading_rules` then migrates version 2.
PROJECT = FileFormat("project", version=4)
MAX_PIN_NAME_LENGTH = 60
MAX_URL_LENGTH = 2000
MAX_QUERY_LENGTH = 20_000
MAX_SEED = 2**31 - 1
MAX_TOY_NOISE = 0.6
# The limits of an exercise, and of what a student types into it.
MAX_QUESTIONS = 6
MAX_ANSWER_LENGTH = 2000
MAX_NAME_LENGTH = 80


class ReadingOverrides(Struct):
    """The visitor's overrides of how a file is read."""

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: Annotated[int, Meta(ge=0, le=10**9)] | None = None
    columns: dict[str, ColumnOverrides] = field(default_factory=dict)
    rules: Literal[1] | UnsetType = UNSET  # set for work that was saved before version 3


class DatabaseQuery(Struct, frozen=True):
    """The query whose result a table is. It is run only when the visitor says so."""

    url: Annotated[str, Meta(max_length=MAX_URL_LENGTH)]  # never with its password
    sql: Annotated[str, Meta(max_length=MAX_QUERY_LENGTH)]


class Filter(Struct):
    """The levels, or the range, that a row must have in one column to be used."""

    column: str
    kind: Kind  # the filter applies only while the column is read as this kind
    levels: list[str] = field(default_factory=list)
    low: float | date | None = None
    high: float | date | None = None


class Decision(Struct):
    """The probability threshold for one positive class, and the costs of the two errors."""

    threshold: Annotated[float, Meta(ge=0, le=1)] = DEFAULT_THRESHOLD
    miss: Cost = 1.0
    false_alarm: Cost = 1.0


class Pin(Struct):
    """A model that keeps the settings, edits and columns that it had when it was pinned."""

    number: Annotated[int, Meta(ge=1, le=100)]
    name: Annotated[str, Meta(max_length=200)]
    has_classes: bool  # a numeric target can be taken either way
    family: str
    settings: dict[str, SettingValue]
    steps: Annotated[tuple[StepRecord, ...], Meta(max_length=2000)]
    directions: dict[str, Annotated[int, Meta(ge=-1, le=1)]]  # monotone constraints
    inputs: list[str]
    balanced: bool

    @property
    def key(self) -> str:
        """What `Workspace.model` holds while this pin is chosen. Renaming does not change it."""
        return f"pin {self.number}"

    @property
    def title(self) -> str:
        """The name under which it is listed."""
        return f"Pin {self.number}: {self.name}" if self.name else f"Pin {self.number}"


class CampaignChoices(Struct, omit_defaults=True):
    """The segments to act on for one class or for a numeric target, and what acting is worth."""

    value: Amount | None = None
    cost: Amount | None = None
    budget: Amount | None = None
    ticked: list[SegmentRule] | None = None  # until the visitor ticks, the proposed ones are


class SegmentChoices(Struct, omit_defaults=True):
    """What has been chosen on the Apply page. It is kept by rule, and so holds for any model."""

    names: list[NamedRule] = field(default_factory=list)
    campaigns: dict[str, CampaignChoices] = field(default_factory=dict)  # by class, or under ""
    least_rows: LeastRows | None = None  # in a segment of the tree that imitates an ensemble
    uses_all_rows: bool = False  # whether the final model also learns from the held-out rows
    adds_ranges: bool = False  # whether each predicted number gets a lower and an upper end
    coverage: CoveragePercent = 90


class ReportChoices(Struct, omit_defaults=True):
    """What the author adds to the report, the deck and the workbook."""

    title: Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)] = ""
    author: Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)] = ""
    notes: Annotated[str, Meta(max_length=MAX_NOTES_LENGTH)] = ""


class TargetChoices(Struct):
    """What has been chosen and built for one target, which is kept while another is predicted."""

    task: Task | None = None
    positive: str | None = None
    trees: dict[str, History] = field(default_factory=dict)  # by the estimator's class name
    pins: Annotated[list[Pin], Meta(max_length=100)] = field(default_factory=list)
    decisions: dict[str, Decision] = field(default_factory=dict)  # by the positive class
    segments: SegmentChoices = field(default_factory=SegmentChoices)
    report: ReportChoices = field(default_factory=ReportChoices)
    quantile_percent: QuantilePercent | None = None  # from here on, new in version 4
    exposure_column: str | None = None


class TableChoices(Struct):
    """What has been chosen for one table, which is kept while another is open."""

    file: FileReference | None = None  # None for a sample or a toy table
    reading: ReadingOverrides = field(default_factory=ReadingOverrides)
    query: DatabaseQuery | None = None
    steps: PreparationSteps = field(default_factory=list)
    target: str | None = None
    used: dict[str, bool] = field(default_factory=dict)  # whether a column is an input
    filters: list[Filter] = field(default_factory=list)
    weight_column: str | None = None
    balanced: bool = False
    split: HoldOutMethod = "random"
    split_column: str | None = None
    # The columns with which a boosted model's score may only rise, or only fall.
    rising: list[str] = field(default_factory=list)
    falling: list[str] = field(default_factory=list)
    targets: dict[str, TargetChoices] = field(default_factory=dict)

    def for_target(self, name: str) -> TargetChoices:
        """Return the choices for this target, which are empty at first."""
        return self.targets.setdefault(name, TargetChoices())

    def named_columns(self) -> list[str]:
        """Return the columns that these choices are about."""
        names = [self.target, self.weight_column, self.split_column, *self.rising, *self.falling]
        names += [target.exposure_column for target in self.targets.values()]
        names += [row_filter.column for row_filter in self.filters]
        names += [*self.used, *compacted(self.reading).columns]
        return list(dict.fromkeys(name for name in names if name))


class ExerciseAttempt(Struct):
    """The exercise that a student is doing, and what they have typed and handed in."""

    link: str = ""  # the value of the link's `exercise` parameter
    name: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] = ""
    answers: dict[int, Annotated[str, Meta(max_length=MAX_ANSWER_LENGTH)]] = field(
        default_factory=dict
    )
    file: str = ""  # the content of the file to hand in, once it has been written
    is_handed_in: bool = False  # whether that file has been downloaded


class Workspace(Struct):
    """All the visitor's choices of tables, tasks and models."""

    table: str | None = None  # the key in `tables` of the one that is open
    tables: dict[str, TableChoices] = field(default_factory=dict)
    toy_rows: ToySize = 400
    toy_noise: Annotated[float, Meta(ge=0, le=MAX_TOY_NOISE)] = 0.2
    held_out_percent: Annotated[int, Meta(ge=5, le=50)] = 25
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] = 0  # of the hold-out, toy tables and models
    families: dict[Role, str] = field(default_factory=dict)
    model: str | None = None  # on Compare and Apply: a family's name, a pin's key or "saved"
    settings: dict[str, SettingValue] = field(default_factory=dict)  # by "group:name"
    measure: str | None = None  # the scorer by which models are compared
    folds: Literal[3, 5, 10] = 5
    attempt: ExerciseAttempt | UnsetType = UNSET  # left out of a saved file if there is none

    def for_table(self, name: str) -> TableChoices:
        """Return the choices for this table, which are empty at first."""
        return self.tables.setdefault(name, TableChoices())


class Project(Struct):
    """The body of a project file: a workspace that holds one table's choices."""

    workspace: Workspace
    content: bytes | None  # of the visitor's own file, if they asked for that
    second_contents: dict[str, bytes] = field(default_factory=dict)  # of joined files, by hash


def with_first_reading_rules(work: Workspace) -> None:
    """Make work from before version 3 read its tables by the rules that it was saved under."""
    for choices in work.tables.values():
        choices.reading.rules = 1


def compacted(record: Record) -> Record:
    """Return a deep copy, without the empty records that merely looking at a page has added."""
    copy = msgspec.json.decode(msgspec.json.encode(record), type=type(record))
    _drop_empty_records(copy)
    return copy


def _drop_empty_records(record: Struct) -> None:
    for value in msgspec.structs.astuple(record):
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, Struct):
                _drop_empty_records(inner)
        for key, entry in list(value.items()) if isinstance(value, dict) else ():
            if isinstance(entry, Struct):
                _drop_empty_records(entry)
                if entry == type(entry)():
                    del value[key]
