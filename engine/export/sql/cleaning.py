"""`Cleaning`: collects the cleaning steps and the named values that a model's expressions need.

A query must return the table's own columns and no others, and each database has its own way to
keep the steps out of the result: see `subqueries.py` and `stages.py`.
"""

from collections.abc import Callable, Mapping, Sequence

from engine.data.reading.notes import quote
from engine.export.sql.cleaners import CLEANERS
from engine.export.sql.dialects.base import Dialect
from engine.export.sql.layout import CLEANED, ROW, named, select
from engine.export.sql.named_values import NamedValues, Stage
from engine.export.sql.preparation import Preparation
from engine.export.sql.steps import ColumnSteps
from engine.export.users_text import free_name
from engine.models.base import Estimator


class Cleaning:
    """Cleans the columns that a model's expressions ask for, and then writes the SELECT.

    `second_tables` has the quoted name of each table that the model's steps join.
    """

    def __init__(
        self, model: Estimator, table: str, dialect: Dialect, second_tables: Mapping[str, str]
    ) -> None:
        self._model, self._table, self.dialect = model, table, dialect
        self.schema, self._readers = model.schema_, model._cell_readers()
        self._columns: dict[int, list[Stage]] = {}
        self._spellings: dict[int, list[str]] = {}  # of columns that can have several names
        self.preparation = Preparation(self.schema, dialect, second_tables, self)
        self._prepared: dict[int, str] = {}
        # The table's columns that the model's are, or are made from.
        self.inputs = self.preparation.lineage.raw_columns(c.name for c in self.schema.columns)
        self._names: dict[str, list[str]] = {}
        for name in self.inputs:
            self._names.setdefault(dialect.identity(name), []).append(name)

    def cell(self, at: int) -> str:
        """Return the name of a column's cleaned value: a number, a level's name, or NULL."""
        if self.preparation.computes(self.schema.columns[at].name):
            if at not in self._prepared:
                self._prepared[at] = self.preparation.model_value(at)
            return self._prepared[at]
        if at not in self._columns:
            self._columns[at] = self._steps_of(at)
        return self._cleaned_cell(at)

    def table_cell(self, name: str) -> str:
        """Write the cell that the row has in one of the table's own columns."""
        dialect = self.dialect
        dialect.require_distinct(name, self._names[dialect.identity(name)])
        return f"{ROW}.{dialect.name(name)}"

    def _cleaned_cell(self, at: int) -> str:
        return f"{CLEANED}.{self._cleaned_name(at)}"

    def with_names(self, values: Sequence[str], use: Callable[[list[str]], str]) -> str:
        """Name these numbers, so that the expression that `use` writes can repeat them cheaply."""
        raise NotImplementedError

    def set_apart(self, value: str) -> str:
        """Compute a number outside the expression that uses it, if the database needs that."""
        return value

    def weighted_median(self, values: Sequence[str], weights: Sequence[float], half: float) -> str:
        """Write the lowest of the values that has a weight of `half` at or below it."""
        raise NotImplementedError

    def _cleaned_name(self, at: int) -> str:
        """Name a column's cleaned value. SQLite refuses true and false as names in a subquery."""
        name = self.schema.columns[at].name
        if name.lower() in ("true", "false"):
            name = free_name(name, [column.name for column in self.schema.columns])
        return self.dialect.name(name)

    def _steps_of(self, at: int) -> list[Stage]:
        """List the steps that clean one column. The last one gives its cleaned value."""
        dialect, column, reader = self.dialect, self.schema.columns[at], self._readers[at]
        steps = ColumnSteps(at, reader, self.schema.choices_of(column).written, dialect)
        cell = self.table_cell(column.name)
        if len(spellings := self._model._spellings_of(column.name)) > 1:
            self._spellings[at] = spellings
            cell = self._by_any_name(at)
        value = CLEANERS[reader.scale](steps, cell)
        return [*steps.steps, {self._cleaned_name(at): value}]

    def _steps(self) -> list[Stage]:
        """Merge the columns' steps so that their last ones fall together."""
        count = max(map(len, self._columns.values()), default=0)
        merged: list[Stage] = [{} for _ in range(count)]
        for _, steps in sorted(self._columns.items()):
            for merged_step, step in zip(merged[-len(steps) :], steps, strict=True):
                merged_step |= step
        return merged

    def select(self, values: dict[str, str]) -> str:
        """Write a SELECT of the table's columns and these expressions, by their names."""
        raise NotImplementedError

    def select_only(self, items: Stage, table: str, values: NamedValues) -> str:
        """Write a SELECT of only these expressions, which use a table's cells and named values."""
        return select(named(items), self._source(table, values))

    def _source(self, table: str, values: NamedValues) -> str:
        """Write a FROM clause in which each row of a table has these named values."""
        raise NotImplementedError

    def _by_any_name(self, at: int) -> str:
        """Write the cell of whichever of a column's possible names the table has."""
        raise NotImplementedError

    def _absent_column_message(self, at: int) -> str:
        return f"The table has no column {' or '.join(map(quote, self._spellings[at]))}."
