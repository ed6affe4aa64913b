"""From the visitor's recorded choices to the problem that every page works on."""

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


@dataclass(frozen=True, eq=False)
class OpenedTable:
    """A file that could be read."""

    source: TableSource
    table: Table
    key: work.Key

    @property
    def question(self) -> dict[Any, Any]:
        """What the visitor has chosen to ask of this table."""
        return record("question", self.source.name)

    @property
    def target(self) -> str:
        return choice_or_default(
            self.question, "target", guess_target(self.table), self.table.kinds
        )

    def columns_of(self, *kinds: str) -> list[str]:
        """Other than the target."""
        target = self.target
        return [name for name, kind in self.table.kinds.items() if kind in kinds and name != target]

    def split_columns(self, split: HoldOutMethod) -> list[str]:
        kinds = {
            "random": (),
            "date": ("date",),
            "group": ("category", "identifier", "number", "date"),
        }
        columns, settled = self.columns_of(*kinds[split]), self.table.choices.columns
        # Groups are most likely the category with most levels, and least likely a measurement.
        return sorted(columns, key=lambda name: -len(settled[name].levels))

    @property
    def splits(self) -> list[HoldOutMethod]:
        others: tuple[HoldOutMethod, ...] = ("date", "group")
        return ["random", *(split for split in others if self.split_columns(split))]

    @property
    def task_spec(self) -> TaskSpec:
        """Choices that no longer fit the table give way to their defaults."""
        asked, target, kinds = self.question, self.target, self.table.kinds
        split = choice_or_default(asked, "split", "random", self.splits)
        columns = self.split_columns(split)
        used = [(name, asked[("used", name)]) for name in kinds if ("used", name) in asked]
        return TaskSpec(
            target=target,
            task=asked.get(("task", target)),
            positive=asked.get(("positive", target)),
            used=tuple(used),
            filters=tuple(map(self._filter, choice_or_default(asked, "filtered", [], kinds))),
            weight_column=choice_or_default(asked, "weights", "", self.columns_of("number"))
            or None,
            balanced=asked.get("balanced", False),
            held_out_share=record("hold-out").get("percent", 25) / 100,
            split=split,
            split_column=choice_or_default(
                asked, ("split", split), next(iter(columns), None), columns
            ),
            seed=seed(),
        )

    def _filter(self, column: str) -> RowFilter:
        kind = self.table.kinds[column]
        levels, low, high = (
            self.question.get((part, column, kind)) for part in ("levels", "low", "high")
        )
        if kind == "date":  # the last day counts to its end
            low = low and pd.Timestamp(low)
            high = high and pd.Timestamp(high) + pd.Timedelta(days=1, microseconds=-1)
        return RowFilter(column, tuple(levels or ()), low, high)


@dataclass(frozen=True, eq=False)
class ChosenProblem:
    opened: OpenedTable
    problem: Problem
    key: work.Key

    def scoring_key(self, key: work.Key, is_staged: bool = False) -> work.Key:
        """Return the key for work that holds a model's outputs for every row."""
        rows, classes = len(self.problem.target), len(self.problem.classes)
        return key.needing(memory_needs.to_score(rows, classes, is_staged))

    def warnings(self) -> list[str]:
        startup.wait_for("split explanations")
        pitfalls = work.compute(
            self.key.plus("pitfalls"),
            lambda: find_pitfalls(self.problem),
            "Checking",
            may_ask=False,
        )
        return problem_text.problem_warnings(self.problem, pitfalls)


def seed() -> int:
    return record("hold-out").get("seed", 0)


def open_source(source: TableSource) -> OpenedTable:
    return OpenedTable(source, *source.read())


def choose(opened: OpenedTable) -> ChosenProblem:
    task_spec = opened.task_spec
    key = opened.key.plus(task_spec)
    problem = work.compute(key, lambda: build_problem(opened.table, task_spec))
    key = key.needing(memory_needs.to_show_table(len(opened.table.frame), len(opened.table.kinds)))
    # Also for what a page draws without keeping it.
    with within_limits("Showing this table", key.private):
        memory.require(*key.needs)
    return ChosenProblem(opened, problem, key)
