"""`Preparation`: computes the columns that a model's steps derive or join, as named values."""

from collections.abc import Mapping
from typing import Protocol

from engine.data.cells.reader import CellReader
from engine.data.preparing.expressions import ValueType, type_of_kind
from engine.data.preparing.sources import Lineage, other_key_choices, source_reader
from engine.data.preparing.steps import Derive, Join
from engine.data.reading.choices import ColumnChoices, WrittenFormats
from engine.data.reading.notes import quote
from engine.data.schema import Schema
from engine.export.sql.cleaners import CLEANERS
from engine.export.sql.dialects.base import Dialect
from engine.export.sql.expressions import ExpressionWriter
from engine.export.sql.joins import number_as_text_key, text_key
from engine.export.sql.layout import ROW, case, named, nested, select
from engine.export.sql.levels import cleaned_text, level_of_constants
from engine.export.sql.named_values import JoinedTable, NamedValues, Stage
from engine.export.sql.steps import NamedSteps


class QueryLayout(Protocol):
    """How a database adds named values to the rows of a table."""

    def table_cell(self, name: str) -> str: ...

    def select_only(self, items: Stage, table: str, values: NamedValues) -> str: ...


class Preparation:
    """Writes each column that is asked for, and the columns that it is made from.

    `second_tables` has the quoted name of each table that the steps join.
    """

    def __init__(
        self,
        schema: Schema,
        dialect: Dialect,
        second_tables: Mapping[str, str],
        layout: QueryLayout,
    ) -> None:
        self._schema, self._dialect, self._layout = schema, dialect, layout
        self._tables = second_tables
        self.values, self.lineage = NamedValues("_p"), Lineage(schema.choices)
        self._names: dict[str, str] = {}
        self._joins: dict[Join, _SecondTable] = {}
        # A number or a date that both a step and the model use is read only once.
        used = {name for step in schema.choices.steps for name in step.uses}
        self._shared = {
            column.name: schema.readers[at]
            for at, column in enumerate(schema.columns)
            if column.name in used and column.name not in self.lineage.step_of
            if not column.has_levels and self.lineage.sources[column.name].kind == column.kind
        }

    def computes(self, name: str) -> bool:
        """Tell whether this column of the model is one of the named values."""
        return name in self.lineage.step_of or name in self._shared

    def model_value(self, at: int) -> str:
        """Return the name of a column's value as the model takes it."""
        column, reader = self._schema.columns[at], self._schema.readers[at]
        for step in self.lineage.steps_for([column.name]):  # in order, so that none recurses far
            if isinstance(step, Derive):
                self.value(step.name)
        value = self.value(column.name)
        if not self.lineage.needs_reading(column):
            return value
        expression = self.lineage.expressions.get(column.name)
        if column.has_levels and expression and (texts := expression.possible_texts) is not None:
            cleaned = level_of_constants(self._dialect, reader, value, texts)
        else:
            steps = NamedSteps(self.values, reader, WrittenFormats(), self._dialect)
            cleaned = CLEANERS[reader.scale](steps, value)
        return self.values.name(cleaned, column.has_levels, column.name)

    def finished_values(self) -> NamedValues:
        """Join the second tables, now that it is known which of their columns are used."""
        while self._joins:
            step = next(iter(self._joins))
            self.values.join(self._joins.pop(step).joined(self._layout, self._tables[step.table]))
        return self.values

    def value(self, name: str) -> str:
        """Return the name of a column's value as a formula takes it."""
        if name not in self._names:
            step, lineage = self.lineage.step_of.get(name), self.lineage
            if isinstance(step, Derive):
                writer = ExpressionWriter(self._dialect, self.values, self.value, name)
                sql, is_text = (
                    writer.write(lineage.expressions[name]),
                    lineage.type_of(name) == "text",
                )
                value = self.values.name(sql, is_text, name, f"{name} = {step.formula}")
            elif isinstance(step, Join):
                value = self._second_table(step).column(name, lineage.sources[name])
            else:
                cell, choices = self._layout.table_cell(name), lineage.sources[name]
                reader = self._shared.get(name) or source_reader(name, choices)
                value = _source_value(self._dialect, self.values, cell, reader, choices)
            self._names[name] = value
        return self._names[name]

    def _second_table(self, step: Join) -> "_SecondTable":
        if step not in self._joins:
            own = self.value(step.key)
            if self.lineage.type_of(step.key) == "text" and step.key in self.lineage.expressions:
                own = self._dialect.trimmed(own)
            key = own, self.lineage.type_of(step.key)
            self._joins[step] = _SecondTable(
                step, len(self._joins) + 1, self._dialect, self.values, key
            )
        return self._joins[step]


class _SecondTable:
    """Reads the key and the used columns of one join's second table."""

    def __init__(
        self,
        step: Join,
        number: int,
        dialect: Dialect,
        row_values: NamedValues,
        key: tuple[str, ValueType],
    ) -> None:
        self._step, self._alias, self._dialect = step, f"_joined{number}", dialect
        self._row_values, self._values = row_values, NamedValues("_j")
        self._columns: Stage = {}
        choices = other_key_choices(step)
        other = self._read(step.other_key, choices), type_of_kind(choices.kind or "empty")
        self._is_text = "text" in (key[1], other[1])
        self._key = self._comparable(row_values, step.key, *key)
        self._other_key = self._comparable(self._values, step.other_key, *other)

    def column(self, name: str, choices: ColumnChoices) -> str:
        """Return the name that one of the joined columns has in the row."""
        own_name = next(own for own, here in self._step.columns if here == name)
        value = self._read(own_name, choices)
        joined = self._row_values.joined_name(self._key, value in self._values.texts, name)
        self._columns[joined] = value
        return joined

    def joined(self, layout: QueryLayout, table: str) -> JoinedTable:
        """Group the table by its key, so that no row is repeated, and stop at a repeated key."""
        dialect, step = self._dialect, self._step
        key = self._row_values.joined_name(self._key, self._is_text, "key")
        items = {key: self._other_key, "_cell": dialect.as_text(self._cell(step.other_key))}
        rows = layout.select_only(items | self._columns, table, self._values) + dialect.fence
        message = f"In {quote(step.table)}, several rows have the {quote(step.other_key)}"
        is_repeated = f"COUNT({key}) > 1", dialect.failure(message, "MIN(_cell)")
        values, first_test = {name: f"MIN(_second.{name})" for name in self._columns}, ""
        if self._is_text and dialect.text_hash:
            hashed = self._row_values.joined_name(self._key, False, "hash")
            values[hashed] = f"{dialect.text_hash}({key})"
            first_test = f"{hashed} = {dialect.text_hash}({self._key})"
        query = select([key, *named(values)], f"{nested(rows)} AS _second")
        query += f"\nGROUP BY {key}\nHAVING {case([is_repeated], '1')} = 1"
        remark = f"The row of {step.table} whose {step.other_key} matches {step.key}"
        return JoinedTable(self._alias, query, self._key, key, tuple(values), remark, first_test)

    def _cell(self, name: str) -> str:
        return f"{ROW}.{self._dialect.name(name)}"

    def _read(self, name: str, choices: ColumnChoices) -> str:
        step, dialect = self._step, self._dialect
        dialect.require_distinct(name, [step.other_key, *dict(step.columns)])
        reader = source_reader(name, choices)
        return _source_value(dialect, self._values, self._cell(name), reader, choices)

    def _comparable(self, values: NamedValues, name: str, key: str, key_type: ValueType) -> str:
        """Name a key in the form in which it is compared: as text if either side is text."""
        if key_type == "text":
            key = text_key(self._dialect, values, key)
        elif self._is_text:
            key = number_as_text_key(self._dialect, key, name)
        return values.name(key, self._is_text, "key")


def _source_value(
    dialect: Dialect, values: NamedValues, cell: str, reader: CellReader, choices: ColumnChoices
) -> str:
    """Name a cell's value as a formula takes it: a double, or text."""
    steps = NamedSteps(values, reader, choices.written, dialect)
    if reader.scale == "category":
        return values.name(cleaned_text(steps, cell), True, reader.name)
    return values.name(dialect.as_real(CLEANERS[reader.scale](steps, cell)), False, reader.name)
