"""Building the problem that every page works on from the visitor's recorded choices.

A `TableSource` is read into an `OpenedTable`, whose task choices then give a `ChosenProblem`.
"""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from engine import memory
from engine.data.reading.table import Table
from engine.problem import memory_needs
from engine.problem.building import build_problem
from engine.problem.pitfalls import find_pitfalls
from engine.problem.problem import Problem
from engine.problem.task_spec import HoldOutMethod, RowFilter, TaskSpec, guess_target
from engine.render import problem_text
from explorer.runtime import startup, work
from explorer.runtime.limits import within_limits
from explorer.state.session import choice_or_default, record
from explorer.state.sources import TableSource

DEFAULT_HELD_OUT_PERCENT = 25
# A filter is recorded as these parts, each under the key (part, column, the column's kind).
FILTER_PARTS = ("levels", "low", "high")
# The kinds of column by which each method can hold rows out.
_SPLIT_KINDS = {
    "random": (),
    "date": ("date",),
    "group": ("category", "identifier", "number", "date"),
}


@dataclass(frozen=True, eq=False)
class OpenedTable:
    """A table that has been read, with its source and its cache key."""

    source: TableSource
    table: Table
    key: work.Key

    @property
    def task_choices(self) -> dict[Any, Any]:
        """The record of this table's target, inputs, filters, weights and way of holding out."""
        return record("task", self.source.name)

    @property
    def target(self) -> str:
        """The name of the column to predict: the visitor's choice, or else a guess."""
        guess = guess_target(self.table)
        return choice_or_default(self.task_choices, "target", guess, self.table.kinds)

    def columns_of(self, *kinds: str) -> list[str]:
        """Return the columns of these kinds, other than the target."""
        target = self.target
        return [name for name, kind in self.table.kinds.items() if kind in kinds and name != target]

    def split_columns(self, split: HoldOutMethod) -> list[str]:
        """Return the columns by which this method can hold rows out, the likeliest first."""
        read_as = self.table.choices.columns
        # Groups are most likely the category with most levels, and least likely a measurement.
        columns = self.columns_of(*_SPLIT_KINDS[split])
        return sorted(columns, key=lambda name: -len(read_as[name].levels))

    @property
    def splits(self) -> list[HoldOutMethod]:
        """The methods of holding rows out for which the table has a column."""
        others: tuple[HoldOutMethod, ...] = ("date", "group")
        return ["random", *(split for split in others if self.split_columns(split))]

    @property
    def task_spec(self) -> TaskSpec:
        """The task as chosen. A choice that no longer fits the table gives way to its default."""
        choices = self.task_choices
        target = self.target
        kinds = self.table.kinds
        split = choice_or_default(choices, "split", "random", self.splits)
        columns = self.split_columns(split)
        first_column = columns[0] if columns else None
        filtered = choice_or_default(choices, "filtered", [], kinds)
        weight_column = choice_or_default(choices, "weights", "", self.columns_of("number"))
        used = [(name, choices["used", name]) for name in kinds if ("used", name) in choices]
        return TaskSpec(
            target=target,
            task=choices.get(("task", target)),
            positive=choices.get(("positive", target)),
            used=tuple(used),
            filters=tuple(map(self._row_filter, filtered)),
            weight_column=weight_column or None,
            balanced=choices.get("balanced", False),
            held_out_share=record("hold-out").get("percent", DEFAULT_HELD_OUT_PERCENT) / 100,
            split=split,
            split_column=choice_or_default(choices, ("split", split), first_column, columns),
            seed=seed(),
        )

    def filter_choices(self, column: str) -> list[Any]:
        """Return the levels, low end and high end of a column's filter. Each may be None."""
        kind = self.table.kinds[column]
        return [self.task_choices.get((part, column, kind)) for part in FILTER_PARTS]

    def _row_filter(self, column: str) -> RowFilter:
        levels, low, high = self.filter_choices(column)
        if self.table.kinds[column] == "date":  # the last day counts to its end
            low = low and pd.Timestamp(low)
            high = high and pd.Timestamp(high) + pd.Timedelta(days=1, microseconds=-1)
        return RowFilter(column, tuple(levels or ()), low, high)


@dataclass(frozen=True, eq=False)
class ChosenProblem:
    """The problem that the visitor has chosen, with its table and its cache key."""

    opened: OpenedTable
    problem: Problem
    key: work.Key

    def scoring_key(self, key: work.Key, is_staged: bool = False) -> work.Key:
        """Return `key`, needing the memory to hold a model's outputs for every row."""
        rows, classes = len(self.problem.target), len(self.problem.classes)
        return key.needing(memory_needs.to_score(rows, classes, is_staged))

    def warnings(self) -> list[str]:
        """Return a sentence for each pitfall of the problem, such as a leak or duplicate rows."""
        startup.wait_for("split explanations")
        key = self.key.plus("pitfalls")
        pitfalls = work.compute(key, lambda: find_pitfalls(self.problem), "Checking", may_ask=False)
        return problem_text.problem_warnings(self.problem, pitfalls)


def seed() -> int:
    """Return the seed of the hold-out, the toy tables and every model."""
    return record("hold-out").get("seed", 0)


def open_source(source: TableSource) -> OpenedTable:
    """Read a table as the visitor has asked, or take it from the cache."""
    return OpenedTable(source, *source.read())


def choose(opened: OpenedTable) -> ChosenProblem:
    """Build the problem that a table's task choices describe, or take it from the cache."""
    task_spec = opened.task_spec
    key = opened.key.plus(task_spec)
    problem = work.compute(key, lambda: build_problem(opened.table, task_spec))
    key = key.needing(memory_needs.to_show_table(len(opened.table.frame), len(opened.table.kinds)))
    # Pages also draw things that they do not cache, so the need is checked here on every run.
    with within_limits("Showing this table", key.private):
        memory.require(*key.needs)
    return ChosenProblem(opened, problem, key)
