"""Version 1 of the project format, and its migration to the present one."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from engine.editing.step_records import StepRecord
from engine.export.saving.envelope import SavedRecord
from explorer.state import workspace as now
from explorer.state.history import History
from explorer.state.sources import own_name


class _Sample(SavedRecord, frozen=True, tag="sample"):
    name: str


class _Toy(SavedRecord, frozen=True, tag="toy"):
    name: str
    rows: int
    noise: float


class _OwnFile(SavedRecord, frozen=True, tag="file"):
    name: str
    sha256: str
    content: bytes | None


class _Task(SavedRecord, frozen=True):
    target: str
    task: Literal["classes", "number"] | None
    positive: str | None
    used: dict[str, bool]
    filters: list[now.Filter]
    weight_column: str | None
    balanced: bool
    held_out_percent: int
    split: Literal["random", "date", "group"]
    split_column: str | None
    seed: int


class _EditedTree(SavedRecord, frozen=True):
    target: str
    estimator: str
    steps: tuple[StepRecord, ...]


class _Pin(SavedRecord, frozen=True):
    target: str
    has_classes: bool
    title: Annotated[str, Meta(pattern=r"^Pin \d{1,2}: ")]
    family: str
    values: dict[str, now.SettingValue]
    steps: tuple[StepRecord, ...]
    directions: dict[str, int]
    inputs: list[str]
    balanced: bool

    def migrated(self) -> now.Pin:
        number, _, name = self.title.removeprefix("Pin ").partition(": ")
        return now.Pin(
            number=int(number),
            name=name,
            has_classes=self.has_classes,
            family=self.family,
            settings=self.values,
            steps=self.steps,
            directions=self.directions,
            inputs=self.inputs,
            balanced=self.balanced,
        )


class _Decision(SavedRecord, frozen=True):
    target: str
    positive: str
    threshold: float
    miss: float
    false_alarm: float


class ProjectV1(SavedRecord, frozen=True):
    """The body of a project file of version 1."""

    table: _Sample | _Toy | _OwnFile
    reading: now.ReadingOverrides
    task: _Task = field(name="question")
    families: dict[str, str]  # by role, and the `latest`, which may be a pin's title
    settings: dict[str, now.SettingValue]
    rising: list[str]
    falling: list[str]
    edited: list[_EditedTree]
    pins: list[_Pin]
    decisions: list[_Decision]
    measure: str | None
    folds: int | None

    def migrated(self) -> now.Project:
        """Return the same project in the present format, checked as a file of that format is."""
        table = self.table
        choices = self._table_choices()
        families = dict(self.families)
        latest = families.pop("latest", None)
        pin_keys = {pin.title: pin.migrated().key for pin in self.pins}
        name = own_name(table.name) if isinstance(table, _OwnFile) else table.name
        work: dict[str, Any] = {
            "table": name,
            "tables": {name: choices},
            "held_out_percent": self.task.held_out_percent,
            "seed": self.task.seed,
            "families": families,
            "model": latest and pin_keys.get(latest, latest),
            "settings": self.settings,
            "measure": self.measure,
            **({"folds": self.folds} if self.folds else {}),
        }
        content = None
        if isinstance(table, _Toy):
            work |= {"toy_rows": table.rows, "toy_noise": table.noise}
        elif isinstance(table, _OwnFile):
            choices.file = now.FileReference(table.name, table.sha256)
            content = table.content
        return now.Project(
            msgspec.json.decode(msgspec.json.encode(work), type=now.Workspace), content
        )

    def _table_choices(self) -> now.TableChoices:
        task = self.task
        choices = now.TableChoices(
            reading=self.reading,
            target=task.target,
            used=task.used,
            filters=task.filters,
            weight_column=task.weight_column,
            balanced=task.balanced,
            split=task.split,
            split_column=task.split_column,
            rising=self.rising,
            falling=self.falling,
            targets={task.target: now.TargetChoices(task.task, task.positive)},
        )
        for edited in self.edited:
            choices.for_target(edited.target).trees[edited.estimator] = History(edited.steps)
        for pin in self.pins:
            choices.for_target(pin.target).pins.append(pin.migrated())
        for one in self.decisions:
            decision = now.Decision(one.threshold, one.miss, one.false_alarm)
            choices.for_target(one.target).decisions[one.positive] = decision
        return choices
