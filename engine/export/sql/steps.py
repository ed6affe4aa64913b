"""`ColumnSteps`: the steps by which a query cleans one column."""

from collections.abc import Iterable

from engine.data.cells.reader import CellReader
from engine.data.cells.text import MISSING_WORDS, PLACEHOLDERS
from engine.data.reading.choices import WrittenFormats
from engine.export.sql.dialects import Dialect
from engine.export.sql.layout import READER, STEP, case

# The texts that mean a missing value, in lower case. Rarer ones, such as Stata's codes, are written
# into the query only for the columns in which training met them.
MISSING_TEXTS = ["", "-", "--", "?", ".", "*", *sorted(MISSING_WORDS | PLACEHOLDERS)]


class ColumnSteps:
    """Collects the values that cleaning a column works out, one step after another.

    SQL cannot name a value within an expression, so each step becomes a subquery. A step can use
    the table's cell, and the values of the step just before it.
    """

    def __init__(
        self, column_index: int, reader: CellReader, written: WrittenFormats, dialect: Dialect
    ) -> None:
        self.reader, self.written, self.dialect = reader, written, dialect
        self.steps: list[dict[str, str]] = []
        self._column_index = column_index

    def bind_all(self, *values: str) -> list[str]:
        """Add a step that works out these values, and return their names for the next step."""
        names = [f"c{self._column_index + 1}_{number + 1}" for number in range(len(values))]
        self.steps.append(dict(zip(names, values, strict=True)))
        return [f"{STEP}.{name}" for name in names]

    def bind(self, value: str) -> str:
        """Add a step that works out one value, and return its name for the next step."""
        return self.bind_all(value)[0]

    def bind_case(self, branches: Iterable[tuple[str, str]], otherwise: str) -> str:
        """Add a step that changes a value in these cases, if there are any."""
        value = case(branches, otherwise)
        return otherwise if value == otherwise else self.bind(value)

    def missing_branches(self, text: str) -> list[tuple[str, str]]:
        """Write the branch for the cells that became missing values in training, if any did."""
        cells = [cell for cell in self.written.exceptions if self.reader.read(cell) is None]
        cells = [cell for cell in cells if cell.lower() not in MISSING_TEXTS]
        return [(self.dialect.among_lowered(text, cells), "NULL")] if cells else []

    def parsed(self, text: str, branches: Iterable[tuple[str, str]]) -> str:
        """Write the value of the first branch that can read the text.

        Failing that, a word for a missing value gives NULL, and any other text stops the query.
        """
        dialect = self.dialect
        is_unknown = f"{dialect.position}({READER}.missing, '|' || {text} || '|') = 0"
        value = case([*branches, (is_unknown, dialect.failure(self.reader.error_prefix, text))])
        if codes := ", ".join(map(dialect.exact, self.reader.missing_values)):
            value = self.bind(value)
            return f"CASE WHEN {value} NOT IN ({codes}) THEN {value} END"
        return value
