"""`TaskSpec`: what to predict from which rows and columns, and guesses for what is left open."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from engine.data.table import Table
from engine.errors import InputError
from engine.native.arrays import Flags, Ints

Task = Literal["classes", "number", "count", "amount", "quantile"]
HoldOutMethod = Literal["random", "date", "group"]

# The tasks whose target can be divided by an exposure.
RATE_TASKS: tuple[Task, ...] = ("count", "amount")
DEFAULT_QUANTILE = 0.9

_MOST_CODED_CLASSES = 10
_TARGET_NAMES = ("target", "label", "outcome", "churn", "survived")
_ALSO_TARGETS_WHEN_LAST = ("class", "y", "result", "response", "status")
_CALENDAR_NAMES = {"year", "quarter", "month", "month name", "month number", "week", "weekday"}
_POSITIVE_LABELS = {"1", "yes", "y", "true", "t", "positive", "ja", "oui", "si", "sí"}


@dataclass(frozen=True)
class RowFilter:
    """Keeps the rows that have one of `levels`, or a value from `low` to `high`.

    A missing value does not pass.
    """

    column: str
    levels: tuple[str, ...] = ()
    low: Any = None
    high: Any = None

    def passes(self, values: pd.Series) -> Flags:
        """Mark the values that the filter keeps."""
        if self.low is not None and self.high is not None and self.low > self.high:
            raise InputError(
                f"The filter on “{self.column}” ends before it begins. Swap From and To."
            )
        is_kept = values.isin(self.levels) if self.levels else pd.Series(True, values.index)
        if self.low is not None:
            is_kept &= values >= self.low
        if self.high is not None:
            is_kept &= values <= self.high
        return is_kept.to_numpy(bool)


@dataclass(frozen=True)
class TaskSpec:
    """Holds the user's choices that turn a table into a prediction problem.

    A `task` or a `positive` class that is None is guessed.
    """

    target: str
    task: Task | None = None
    positive: str | None = None
    used: tuple[tuple[str, bool], ...] = ()  # columns that the user has switched on or off
    filters: tuple[RowFilter, ...] = ()
    weight_column: str | None = None
    balanced: bool = False
    held_out_share: float = 0.25
    split: HoldOutMethod = "random"
    split_column: str | None = None
    seed: int = 0
    quantile: float = DEFAULT_QUANTILE  # used only if that is the task
    # Such as years insured. The model then predicts the target per unit of it.
    exposure_column: str | None = None

    @property
    def needed_columns(self) -> list[str]:
        """The columns that the target, the weights and the filters are read from."""
        names = (
            self.target,
            self.weight_column,
            self.exposure_column,
            *(one.column for one in self.filters),
        )
        return list(filter(None, names))

    def role_of(self, name: str) -> str | None:
        """Return the column's role if it has one, such as the target or the weights."""
        groups = self.split_column if self.split == "group" else None
        roles = {groups: "Groups", self.weight_column: "Weights", self.exposure_column: "Exposure"}
        return (roles | {self.target: "Target"}).get(name)

    def uses(self, table: Table, name: str) -> bool:
        """Tell whether the column is one of the model's inputs."""
        return not self.role_of(name) and dict(self.used).get(
            name, name not in self.left_out(table)
        )

    def left_out(self, table: Table) -> dict[str, str]:
        """Return the columns that are not inputs unless they are switched on, each with why."""
        related = table.related_to(self.target) if table.choices.steps else ()
        if not related:
            return table.left_out
        return table.left_out | dict.fromkeys(related, "related to the target by a formula")


def guess_target(table: Table) -> str:
    """Guess which column is the target.

    It is the last usable column that is not a part of a date, unless another one has a name such as
    "label" and the last does not.
    """
    names = [name for name, kind in table.kinds.items() if kind in ("number", "category")]
    names = [name for name in names if table.left_out.get(name, "constant") == "constant"]
    names = [name for name in names if name.casefold() not in _CALENDAR_NAMES] or names
    if not names:
        return list(table.kinds)[-1]
    if names[-1].casefold() in _TARGET_NAMES + _ALSO_TARGETS_WHEN_LAST:
        return names[-1]
    return next((name for name in names if name.casefold() in _TARGET_NAMES), names[-1])


def guess_task(values: pd.Series) -> Task:
    """Guess whether a target holds classes or a number.

    Numbers are taken for classes if there are only two values, or a few whole ones that each occur
    often.
    """
    if values.dtype.kind not in "fiu" or (distinct := values.nunique()) <= 2:
        return "classes"
    is_few = distinct <= min(_MOST_CODED_CLASSES, len(values) / 5)
    return "classes" if is_few and (values % 1 == 0).all() else "number"


def looks_like_count(values: pd.Series) -> bool:
    """Tell whether numbers are whole, begin at 0 or 1, and have the long upper tail of counts."""
    if values.dtype.kind not in "fiu" or values.nunique() <= 3:
        return False
    return bool(values.min() in (0, 1) and (values % 1 == 0).all() and values.skew() > 0.5)


def guess_positive(classes: tuple[str, ...], counts: Ints) -> int:
    """Return the index of the positive one of two classes: one such as "yes", or the rarer."""
    said = positive_by_name(classes)
    return int(np.less_equal(counts[1], counts[0])) if said is None else said


def positive_by_name(classes: tuple[str, ...]) -> int | None:
    """Return the index of the one of two classes that has a name such as "yes", if there is one."""
    says_yes = [label.casefold() in _POSITIVE_LABELS for label in classes]
    is_clear = len(classes) == 2 and sum(says_yes) == 1 and set(classes) != {"1", "2"}
    return says_yes.index(True) if is_clear else None
