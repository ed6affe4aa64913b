"""Building the problem that every page works on from the visitor's choices.

A `TableSource` is read into an `OpenedTable`, whose task choices then give a `ChosenProblem`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

import pandas as pd

from engine import memory
from engine.data.reading.choices import ColumnChoices
from engine.data.reading.notes import quote
from engine.data.table import Table
from engine.problem import memory_needs
from engine.problem.building import build_problem
from engine.problem.pitfalls import find_pitfalls
from engine.problem.problem import Problem
from engine.problem.task_spec import (
    DEFAULT_QUANTILE,
    RATE_TASKS,
    HoldOutMethod,
    RowFilter,
    TaskSpec,
    guess_target,
)
from engine.render import problem_text
from explorer.runtime import startup, work
from explorer.runtime.limits import within_limits
from explorer.state.preparation import prepare
from explorer.state.session import choice_or_default, session_object, workspace
from explorer.state.sources import TableSource
from explorer.state.workspace import Decision, Filter, TableChoices, TargetChoices

# The kinds of column by which each method can hold rows out.
_SPLIT_KINDS = {
    "random": (),
    "date": ("date",),
    "group": ("category", "identifier", "number", "date"),
}


@dataclass(frozen=True, eq=False)
class OpenedTable:
    """A table that has been read and prepared, with its source and its cache key."""

    source: TableSource
    table: Table
    key: work.Key
    failures: Mapping[int, str] = field(default_factory=dict)  # of steps, by their places

    @property
    def choices(self) -> TableChoices:
        """The visitor's choices about this table."""
        return self.source.choices

    @property
    def target(self) -> str:
        """The name of the column to predict: the visitor's choice, or else a guess."""
        guess = guess_target(self.table.as_read or self.table)  # adding a column must not change it
        guess = guess if guess in self.table.kinds else guess_target(self.table)
        return choice_or_default(self.choices, "target", guess, self.table.kinds)

    @property
    def absent_columns(self) -> list[str]:
        """The columns that the visitor's choices are about, and that the table does not have."""
        known = self.table.kinds.keys() | self.table.choices.columns.keys()
        return [name for name in self.choices.named_columns() if name not in known]

    @property
    def failure_messages(self) -> list[str]:
        """A sentence on each step that could not be made."""
        steps = self.choices.steps
        return [
            f"The step {quote(steps[at].name)} is left out. {reason}"
            for at, reason in self.failures.items()
            if at < len(steps)
        ]

    def columns_of(self, *kinds: str) -> list[str]:
        """Return the columns of these kinds, other than the target."""
        target = self.target
        return [name for name, kind in self.table.kinds.items() if kind in kinds and name != target]

    def split_columns(self, split: HoldOutMethod) -> list[str]:
        """Return the columns by which this method can hold rows out, the likeliest first."""
        # Groups are most likely the category with most levels, and least likely a measurement.
        columns = self.columns_of(*_SPLIT_KINDS[split])
        read_as = self.table.choices.columns
        return sorted(columns, key=lambda name: -len(read_as.get(name, ColumnChoices()).levels))

    @property
    def splits(self) -> list[HoldOutMethod]:
        """The methods of holding rows out for which the table has a column."""
        others: tuple[HoldOutMethod, ...] = ("date", "group")
        return ["random", *(split for split in others if self.split_columns(split))]

    @property
    def filters(self) -> list[Filter]:
        """The filters whose column the table has, with the kind that they were made for."""
        kinds = self.table.kinds
        return [one for one in self.choices.filters if kinds.get(one.column) == one.kind]

    @property
    def takes_exposure(self) -> bool:
        """Whether the target is a count or an amount, which can be per unit of another column."""
        is_number = self.table.kinds[self.target] == "number"
        return is_number and self.choices.for_target(self.target).task in RATE_TASKS

    @property
    def task_spec(self) -> TaskSpec:
        """The task as chosen. A choice that no longer fits the table gives way to its default."""
        choices = self.choices
        target = self.target
        split = choice_or_default(choices, "split", "random", self.splits)
        columns = self.split_columns(split)
        first_column = columns[0] if columns else None
        used = [(name, choices.used[name]) for name in self.table.kinds if name in choices.used]
        own = choices.for_target(target)
        exposures = self.columns_of("number") if self.takes_exposure else []
        percent = own.quantile_percent if own.task == "quantile" else None
        return TaskSpec(
            target=target,
            task=own.task,
            positive=own.positive,
            used=tuple(used),
            filters=tuple(map(_row_filter, self.filters)),
            weight_column=choice_or_default(
                choices, "weight_column", None, self.columns_of("number")
            ),
            balanced=choices.balanced,
            held_out_share=workspace().held_out_percent / 100,
            split=split,
            split_column=choice_or_default(choices, "split_column", first_column, columns),
            seed=workspace().seed,
            quantile=percent / 100 if percent else DEFAULT_QUANTILE,
            exposure_column=own.exposure_column if own.exposure_column in exposures else None,
        )


def _row_filter(chosen: Filter) -> RowFilter:
    low: float | pd.Timestamp | None
    high: float | pd.Timestamp | None
    low, high = (
        pd.Timestamp(end) if isinstance(end, date) else end for end in (chosen.low, chosen.high)
    )
    if isinstance(high, pd.Timestamp):  # the last day counts to its end
        high += pd.Timedelta(days=1, microseconds=-1)
    return RowFilter(chosen.column, tuple(chosen.levels), low, high)


@dataclass(frozen=True, eq=False)
class ChosenProblem:
    """The problem that the visitor has chosen, with its table and its cache key."""

    opened: OpenedTable
    problem: Problem
    key: work.Key

    @property
    def target_choices(self) -> TargetChoices:
        """The edits, pins and thresholds that have been made for this table and target."""
        return self.opened.choices.for_target(self.problem.target_name)

    @property
    def decision(self) -> Decision:
        """The threshold and the costs. They belong to the positive class, not to one model."""
        classes = self.problem.classes
        if len(classes) != 2:
            return Decision()
        return self.target_choices.decisions.setdefault(classes[self.problem.positive], Decision())

    def scoring_key(self, key: work.Key, is_staged: bool = False) -> work.Key:
        """Return `key`, needing the memory to hold a model's outputs for every row."""
        rows, classes = len(self.problem.target), len(self.problem.classes)
        return key.needing(memory_needs.to_score(rows, classes, is_staged))

    def warnings(self) -> list[str]:
        """Return a sentence for each pitfall of the problem, such as a leak or duplicate rows."""
        startup.prepare_for_tree(self.problem.inputs.size)
        key = self.key.plus("pitfalls")
        pitfalls = work.compute(key, lambda: find_pitfalls(self.problem), "Checking", may_ask=False)
        return problem_text.problem_warnings(self.problem, pitfalls)


@dataclass
class OnScreen:
    """The last problem that could be built. It stays on screen while a newer choice fails."""

    chosen: ChosenProblem | None = None


def on_screen() -> ChosenProblem | None:
    """Return the problem that the pages show, if there is one."""
    return session_object(OnScreen).chosen


def put_on_screen(chosen: ChosenProblem | None) -> None:
    """Make this the problem that the pages show."""
    session_object(OnScreen).chosen = chosen


def open_source(source: TableSource) -> OpenedTable:
    """Read and prepare a table as the visitor has asked, or take it from the cache."""
    prepared, key = prepare(source, source.choices.steps)
    return OpenedTable(source, prepared.table, key, prepared.failures)


def choose(opened: OpenedTable, task_spec: TaskSpec | None = None) -> ChosenProblem:
    """Build the problem that a table's task choices describe, or take it from the cache."""
    task_spec = task_spec or opened.task_spec
    key = opened.key.plus(task_spec)
    problem = work.compute(key, lambda: build_problem(opened.table, task_spec))
    key = key.needing(memory_needs.to_show_table(len(opened.table.frame), len(opened.table.kinds)))
    # Pages also draw things that they do not cache, so the need is checked here on every run.
    with within_limits("Showing this table", key.private):
        memory.require(*key.needs)
    return ChosenProblem(opened, problem, key)
