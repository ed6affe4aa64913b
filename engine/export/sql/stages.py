"""Queries that compute their values in stages, each of which can use those before it.

First come the derived and joined columns, then the cleaning steps, and then the model's named
values. MySQL and SQL Server join each stage to the row. Snowflake, BigQuery and Databricks add it
as columns, and drop them at the end.
"""

import re
from collections.abc import Callable, Collection, Sequence

from engine.caching import cached_property
from engine.errors import InputError
from engine.export.sql.cleaning import Cleaning
from engine.export.sql.layout import CLEANED, ROW, named, nested, select, summed
from engine.export.sql.named_values import NamedValues, Stage, with_items

_MOST_MEDIAN_TREES = 200  # the query grows with the square of their number


class _StagedCleaning(Cleaning):
    """Names each value in the first stage that follows all those that it uses."""

    @cached_property
    def _values(self) -> NamedValues:
        return NamedValues("_v")

    def set_apart(self, value: str) -> str:
        return self._values.name(value)

    def with_names(self, values: Sequence[str], use: Callable[[list[str]], str]) -> str:
        return use(list(map(self.set_apart, values)))

    def weighted_median(self, values: Sequence[str], weights: Sequence[float], half: float) -> str:
        """Compare every value with every other, since no subquery may sort a row's values."""
        dialect, number = self.dialect, self.dialect.number
        if len(values) > _MOST_MEDIAN_TREES:
            raise InputError(
                f"For {dialect.title}, the weighted median of AdaBoost can be written for up to "
                f"{_MOST_MEDIAN_TREES} trees, and this model has {len(values):,}."
            )
        names = list(map(self.set_apart, values))
        weighted = list(zip(names, map(number, weights), strict=True))
        negated = []  # so that the greatest is the lowest of the values with enough weight
        for name in names:
            terms = [f"CASE WHEN {one} <= {name} THEN {own} ELSE 0 END" for one, own in weighted]
            has_enough = f"{summed(terms)} >= {number(half)}"
            negated.append(
                self.set_apart(f"CASE WHEN {has_enough} THEN -{name} ELSE {number(-1e308)} END")
            )
        return f"0 - {dialect.greatest(negated) if len(negated) > 1 else negated[0]}"

    def _by_any_name(self, at: int) -> str:
        """Take the name that the model has, since the query cannot look for the others."""
        return f"{ROW}.{self.dialect.name(self.schema.columns[at].name)}"

    def _aliased_stages(self) -> dict[str, Stage]:
        """Return all the stages in order, by the names under which they are joined."""
        steps = self._steps()
        found = {
            CLEANED if at == len(steps) else f"_step{at}": step for at, step in enumerate(steps, 1)
        }
        return found | {f"_values{at}": stage for at, stage in enumerate(self._values.stages, 1)}


class MySQLCleaning(_StagedCleaning):
    """Joins each stage as a JSON_TABLE of one row, which is MariaDB's only lateral join."""

    _MOST_STAGES = 59  # a join may have 61 tables
    _TEXT = "LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"

    def select(self, values: dict[str, str]) -> str:
        stages, prepared = self._aliased_stages(), self.preparation.finished_values()
        if len(stages) + len(list(prepared.in_order())) > self._MOST_STAGES:
            raise InputError("This model’s query needs more than the 61 tables that MySQL joins.")
        # The cleaning steps pass even their numbers on as text, which loses no digits.
        numbers = {name for stage in self._values.stages for name in stage}
        for at in self._columns:
            if not self.schema.columns[at].has_levels:
                numbers.add(self._cleaned_name(at))
        tables = [self._source(self._table, prepared)]
        tables += [self._json_table(alias, stage, numbers) for alias, stage in stages.items()]
        return select([f"{ROW}.*", *named(values)], ",\n".join(tables))

    def _source(self, table: str, values: NamedValues) -> str:
        def joined(alias: str, stage: Stage) -> str:
            return f"CROSS JOIN {self._json_table(alias, stage, stage.keys() - values.texts)}"

        return values.as_joins(f"{table} AS {ROW}", joined)

    def _json_table(self, alias: str, stage: Stage, numbers: Collection[str]) -> str:
        array = "JSON_ARRAY(JSON_ARRAY" + nested(",\n".join(stage.values())) + ")"
        columns = ",\n".join(
            f"{name} {'DOUBLE' if name in numbers else self._TEXT} PATH '$[{at}]'"
            for at, name in enumerate(stage)
        )
        return f"JSON_TABLE({array}, '$[*]' COLUMNS {nested(columns)}) AS {alias}"


class SQLServerCleaning(_StagedCleaning):
    """Joins each stage with OUTER APPLY."""

    _MOST_COLUMNS = 4096
    _MOST_OPERANDS = 65_535
    _OPERAND = re.compile(r"\[(?:[^]]|]])*]|'(?:[^']|'')*'|\b_[cv]\d\w*|\b\d[\d.]*(?:e[-+]?\d+)?")

    def select(self, values: dict[str, str]) -> str:
        self._check_size(values)
        source = self._source(self._table, self.preparation.finished_values())
        joins = [self._applied(alias, stage) for alias, stage in self._aliased_stages().items()]
        return select([f"{ROW}.*", *named(values)], "\n".join([source, *joins]))

    def _source(self, table: str, values: NamedValues) -> str:
        return values.as_joins(f"{table} AS {ROW}", self._applied)

    def _applied(self, alias: str, stage: Stage) -> str:
        self._check_size(stage)
        return f"OUTER APPLY {nested(select(named(stage)))} AS {alias}"

    def _check_size(self, stage: Stage) -> None:
        """Raise `InputError` if one SELECT of these expressions is beyond SQL Server's limits."""
        operands = max(len(self._OPERAND.findall(value)) for value in stage.values())
        if operands > self._MOST_OPERANDS or len(stage) > self._MOST_COLUMNS:
            raise InputError(
                f"This model is too large for SQL Server, which allows {self._MOST_OPERANDS:,} "
                f"names and constants in an expression, and {self._MOST_COLUMNS:,} columns in a "
                "SELECT. Use fewer or smaller trees."
            )


class ExceptingCleaning(_StagedCleaning):
    """Adds each stage's values to the row in a subquery, and drops them with `* EXCEPT`."""

    _DROPPING = "EXCEPT"

    def _cleaned_name(self, at: int) -> str:
        name = f"{CLEANED}{at + 1}_{self.schema.columns[at].name}"
        return self.dialect.name(self.dialect.shortened(name))

    def _cleaned_cell(self, at: int) -> str:
        return self._cleaned_name(at)

    def select(self, values: dict[str, str]) -> str:
        source, added = self.preparation.finished_values().as_columns(f"{self._table} AS {ROW}")
        for stage in self._aliased_stages().values():
            source = with_items(named(stage), source)
            added += list(stage)
        dropped = f" {self._DROPPING} ({', '.join(added)})" if added else ""
        return select([f"{ROW}.*{dropped}", *named(values)], source)

    def _source(self, table: str, values: NamedValues) -> str:
        return values.as_columns(f"{table} AS {ROW}")[0]


class SnowflakeCleaning(ExceptingCleaning):
    """Drops the stages' values with `* EXCLUDE`."""

    _DROPPING = "EXCLUDE"
