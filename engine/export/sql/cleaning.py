"""Arranging the columns' cleaning steps around a model's expressions, in each database's way.

A query must return the table's own columns and no others. PostgreSQL can join the cleaned row to
each row, DuckDB can add it as a struct and exclude it again, and SQLite needs a subquery in each
expression.
"""

from collections.abc import Callable, Sequence

from engine.data.reading.notes import quote
from engine.errors import InputError
from engine.export.common import free_name
from engine.export.sql.dialects import Dialect, DuckDB, PostgreSQL, SQLite, glob_of
from engine.export.sql.layout import CLEANED, READER, ROW, STEP, case, indented, nested, select
from engine.export.sql.levels import cleaned_code, cleaned_level
from engine.export.sql.numbers import cleaned_number
from engine.export.sql.steps import MISSING_TEXTS, ColumnSteps
from engine.export.sql.times import cleaned_date, cleaned_duration
from engine.models.base import Estimator

_CLEANERS: dict[str, Callable[[ColumnSteps, str], str]] = {
    "number": cleaned_number,
    "date": cleaned_date,
    "duration": cleaned_duration,
    "category": cleaned_level,
    "ordinal": cleaned_level,
    "code": cleaned_code,
}

CleaningStep = dict[str, str]  # expressions by their names


class Cleaning:
    """Cleans the columns that a model's expressions ask for, and then writes the SELECT."""

    def __init__(self, model: Estimator, table: str, dialect: Dialect) -> None:
        self._model, self._table, self.dialect = model, table, dialect
        self.schema, self._readers = model.schema_, model._cell_readers()
        self._columns: dict[int, list[CleaningStep]] = {}
        self._spellings: dict[int, list[str]] = {}  # of columns that can have several names
        self._names: dict[str, list[str]] = {}
        for column in self.schema.columns:
            self._names.setdefault(dialect.identity(column.name), []).append(column.name)
        missing = dialect.text(f"|{'|'.join(MISSING_TEXTS)}|")
        self._constants = {"padding": dialect.padding, "missing": missing}

    def cell(self, at: int) -> str:
        """Return the name of a column's cleaned value: a number, a level's name, or NULL."""
        if at not in self._columns:
            self._columns[at] = self._steps_of(at)
        return f"{CLEANED}.{self._cleaned_name(at)}"

    def _cleaned_name(self, at: int) -> str:
        """Name a column's cleaned value. SQLite refuses true and false as names in a subquery."""
        name = self.schema.columns[at].name
        if name.lower() in ("true", "false"):
            name = free_name(name, [column.name for column in self.schema.columns])
        return self.dialect.name(name)

    def _steps_of(self, at: int) -> list[CleaningStep]:
        """List the steps that clean one column. The last one gives its cleaned value."""
        dialect, column, reader = self.dialect, self.schema.columns[at], self._readers[at]
        if len(duplicates := self._names[dialect.identity(column.name)]) > 1:
            raise InputError(
                f"To {dialect.title}, {quote(duplicates[1])} is a duplicate column of "
                f"{quote(duplicates[0])}. Rename one of them, and fit again."
            )
        steps = ColumnSteps(at, reader, self.schema.choices_of(column).written, dialect)
        cell = f"{ROW}.{dialect.name(column.name)}"
        if len(spellings := self._model._spellings_of(column.name)) > 1:
            self._spellings[at] = spellings
            cell = self._by_any_name(at)
        value = _CLEANERS[reader.scale](steps, cell)
        return [*steps.steps, {self._cleaned_name(at): value}]

    def _steps(self) -> list[CleaningStep]:
        """Merge the columns' steps so that their last ones fall together."""
        merged: list[CleaningStep] = [{} for _ in range(max(map(len, self._columns.values())))]
        for _, steps in sorted(self._columns.items()):
            for merged_step, step in zip(merged[-len(steps) :], steps, strict=True):
                merged_step |= step
        return merged

    def select(self, values: dict[str, str]) -> str:
        """Write a SELECT of the table's columns and these expressions, by their names."""
        if self._columns:
            return self._select(values)
        return select([f"{ROW}.*", *_named(values)], f"{self._table} AS {ROW}")

    def _select(self, values: dict[str, str]) -> str:
        raise NotImplementedError

    def _by_any_name(self, at: int) -> str:
        """Write the cell of whichever of a column's possible names the table has."""
        raise NotImplementedError

    def _subquery(self) -> str:
        """Write the cleaned row as a subquery, with each earlier step inside the next."""
        *steps, last = self._steps()
        source = ""
        for step in steps:
            source = f"{nested(select(_named(step), source) + self.dialect.fence)} AS {STEP}"
        return f"{nested(select(_named(last), source) + self.dialect.fence)} AS {CLEANED}"

    def _absent_column_message(self, at: int) -> str:
        return f"The table has no column {' or '.join(map(quote, self._spellings[at]))}."


def _named(values: dict[str, str]) -> list[str]:
    return [f"{value} AS {name}" for name, value in values.items()]


class _SQLiteCleaning(Cleaning):
    """Repeats the cleaned row as a subquery inside each expression that the query adds."""

    def _select(self, values: dict[str, str]) -> str:
        row, source = self._subquery(), f"{self._table} AS {ROW}"
        # This join adds, as NULL, each of the possible names that the table lacks.
        if names := [name for spellings in self._spellings.values() for name in spellings]:
            absent = select(f"NULL AS {self.dialect.name(name)}" for name in names)
            source += f" NATURAL LEFT JOIN {nested(absent)} AS _absent"
        source += f", {nested(select(_named(self._constants)))} AS {READER}"
        items = {name: nested(select([value], row)) for name, value in values.items()}
        return select([f"{ROW}.*", *_named(items)], source)

    def _by_any_name(self, at: int) -> str:
        dialect = self.dialect
        names = map(dialect.name, self._spellings[at])
        branches = ((f"NOT {dialect.lacks_columns(self._table, [name])}", name) for name in names)
        return case(branches, dialect.failure(self._absent_column_message(at), "''"))


class _DuckDBCleaning(Cleaning):
    """Adds each step's values to the row as a struct, and excludes them again at the end."""

    def _select(self, values: dict[str, str]) -> str:
        added = {READER: _struct(self._constants), STEP: "NULL"}
        for at, names in self._spellings.items():
            pattern = f"(?i)^({'|'.join(map(_regex_of, names))})$"
            added[f"_input{at}"] = f"COLUMNS({self.dialect.text(pattern)})"
        query = select([f"{ROW}.*", *_named(added)], f"{self._table} AS {ROW}")
        *steps, last = self._steps()
        for step in steps:
            query = _select_from([f"{ROW}.* REPLACE ({_struct(step)} AS {STEP})"], query)
        query = _select_from([f"{ROW}.*", f"{_struct(last)} AS {CLEANED}"], query)
        return _select_from(
            [f"{ROW}.* EXCLUDE ({', '.join([*added, CLEANED])})", *_named(values)], query
        )

    def _by_any_name(self, at: int) -> str:
        return f"{ROW}._input{at}"


def _struct(values: dict[str, str]) -> str:
    fields = ",\n".join(f"{name} := {value}" for name, value in values.items())
    return f"STRUCT_PACK(\n{indented(fields)}\n)"


def _select_from(items: Sequence[str], query: str) -> str:
    return select(items, f"{nested(query)} AS {ROW}")


def _regex_of(name: str) -> str:
    return "".join(f"\\{char}" if char in "\\[]^" else glob_of(char) for char in name)


class _PostgreSQLCleaning(Cleaning):
    """Joins the cleaned row to each row of the table with a lateral join."""

    def _select(self, values: dict[str, str]) -> str:
        constants = self._constants | ({"cells": f"TO_JSONB({ROW}.*)"} if self._spellings else {})
        reader = select(_named(constants)) + (self.dialect.fence if self._spellings else "")
        source = f"{self._table} AS {ROW}, LATERAL {nested(reader)} AS {READER}"
        return select([f"{ROW}.*", *_named(values)], f"{source}, LATERAL {self._subquery()}")

    def _by_any_name(self, at: int) -> str:
        dialect, cells = self.dialect, f"{READER}.cells"
        names = map(dialect.text, map(dialect.shortened, self._spellings[at]))
        branches = ((f"{cells} -> {name} IS NOT NULL", f"{cells} ->> {name}") for name in names)
        # A constant would fail while the query is planned, even in a branch that is never taken.
        nothing = f"LEFT({dialect.as_text(cells)}, 0)"
        return case(
            branches, dialect.as_text(dialect.failure(self._absent_column_message(at), nothing))
        )


def cleaning_for(model: Estimator, table: str, dialect: Dialect) -> Cleaning:
    """Return the `Cleaning` that suits the dialect."""
    kinds = {SQLite: _SQLiteCleaning, DuckDB: _DuckDBCleaning, PostgreSQL: _PostgreSQLCleaning}
    return kinds[type(dialect)](model, table, dialect)
