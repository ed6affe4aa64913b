"""The steps that a visitor adds on the Prepare tab. Each but a join stands for formulas.

These records are part of project files and links, so they keep what was clicked, and can be changed
again. A model keeps only their formulas.
"""

from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from engine.data.preparing.names import quoted_name, quoted_text
from engine.data.preparing.steps import Derive, Join
from engine.data.reading.choices import Choices
from engine.data.reading.notes import examples, quote
from engine.render.wording import counted, number, ungrouped_if_small
from explorer.state.column_overrides import ColumnOverrides
from explorer.state.file_reference import FileReference

MAX_PREPARATION_STEPS = 50
MAX_OPTIONS = 50
MAX_CUTS = 49
Levels = Annotated[tuple[str, ...], Meta(max_length=5000)]
Part = Literal["year", "quarter", "month", "day", "weekday", "hour"]
Unit = Literal["days", "hours", "weeks", "years"]
Comparison = Literal[">=", ">", "<=", "<", "="]

_PART_FUNCTIONS = {"month": "MONTHNAME", "weekday": "DAYNAME"}
_FROM_DAYS = {"days": "", "hours": " * 24", "weeks": " / 7", "years": " / 365.25"}
COMPARISONS: dict[Comparison, str] = {
    ">=": "is at least",
    ">": "is more than",
    "<=": "is at most",
    "<": "is less than",
    "=": "equals",
}


def _listed(levels: tuple[str, ...]) -> str:
    return f"({', '.join(map(quoted_text, levels))})"


def _figure(value: float) -> str:
    return ungrouped_if_small(number(value, 12), value)


class DatePart(Struct, frozen=True, tag="date part"):
    """A part of a date. Months and weekdays get their names."""

    name: str
    column: str
    part: Part

    def formulas(self) -> list[Derive]:
        function = _PART_FUNCTIONS.get(self.part, self.part.upper())
        return [Derive(self.name, f"{function}({quoted_name(self.column)})")]

    @property
    def summary(self) -> str:
        return f"The {self.part} of {quote(self.column)}"


class TimeBetween(Struct, frozen=True, tag="time between"):
    """The time from one date to another."""

    name: str
    start: str
    end: str
    unit: Unit

    def formulas(self) -> list[Derive]:
        days = f"DAYS_BETWEEN({quoted_name(self.start)}, {quoted_name(self.end)})"
        return [Derive(self.name, days + _FROM_DAYS[self.unit])]

    @property
    def summary(self) -> str:
        return f"The {self.unit} from {quote(self.start)} to {quote(self.end)}"


class Bins(Struct, frozen=True, tag="bins"):
    """A number as ordered ranges. Each cut is the lowest value of its range."""

    name: str
    column: str
    cuts: Annotated[tuple[float, ...], Meta(min_length=1, max_length=MAX_CUTS)]

    def formulas(self) -> list[Derive]:
        column, cuts = quoted_name(self.column), sorted(set(self.cuts))
        texts = list(map(_figure, cuts))
        between = (f"{low} to under {high}" for low, high in pairwise(texts))
        labels = f"under {texts[0]}", *between, f"{texts[-1]} or more"
        tests = [*(f"< {cut!r}" for cut in cuts), f">= {cuts[-1]!r}"]
        cases = (
            f"WHEN {column} {t} THEN '{label}'" for t, label in zip(tests, labels, strict=True)
        )
        return [Derive(self.name, f"CASE {' '.join(cases)} END", order=labels)]

    @property
    def summary(self) -> str:
        return f"{quote(self.column)} in {len(set(self.cuts)) + 1} bins"


class LevelGroup(Struct, frozen=True):
    """Levels that become one, under a new name."""

    name: str
    levels: Levels


class MergeLevels(Struct, frozen=True, tag="merge levels"):
    """A category with some levels merged or renamed, in the place of the original."""

    name: str
    column: str
    groups: Annotated[tuple[LevelGroup, ...], Meta(max_length=100)]
    # If there is a least number of rows, only the levels that had it are kept, also in later files.
    least_rows: Annotated[int, Meta(ge=0, le=10**9)] = 0
    kept: Levels = ()
    others: str = "other"
    order: Levels = ()  # of the new levels, if the original's had one that the merging keeps

    def formulas(self) -> list[Derive]:
        column = quoted_name(self.column)
        cases = [
            f"WHEN {column} IN {_listed(group.levels)} THEN {quoted_text(group.name)}"
            for group in self.groups
        ]
        if self.least_rows:
            is_rare = f"NOT IN {_listed(self.kept)}" if self.kept else "IS NOT NULL"
            cases.append(f"WHEN {column} {is_rare} THEN {quoted_text(self.others)}")
        formula = f"CASE {' '.join(cases)} ELSE {column} END"
        return [Derive(self.name, formula, order=self.order, replaces=self.column)]

    @property
    def summary(self) -> str:
        made = [group.name for group in self.groups]
        if self.least_rows:
            made.append(self.others)
        return f"{quote(self.column)}, with levels merged into {examples(made)}"


class Rename(Struct, frozen=True, tag="rename"):
    """A column under another name."""

    name: str
    column: str

    def formulas(self) -> list[Derive]:
        return [Derive(self.name, quoted_name(self.column), replaces=self.column)]

    @property
    def summary(self) -> str:
        return f"{quote(self.column)}, renamed"


class SplitOptions(Struct, frozen=True, tag="options"):
    """A column of yes and no for each option of a multiple-choice answer."""

    name: str  # which begins each new column's
    column: str
    separator: Annotated[str, Meta(min_length=1, max_length=1)]
    options: Annotated[tuple[str, ...], Meta(min_length=1, max_length=MAX_OPTIONS)]

    def formulas(self) -> list[Derive]:
        mark, answer = self.separator, quoted_name(self.column)
        for spaced in (f"{mark} ", f" {mark}"):
            answer = f"REPLACE({answer}, {quoted_text(spaced)}, {quoted_text(mark)})"
        enclosed = f"{quoted_text(mark)} || {answer} || {quoted_text(mark)}"
        return [
            _yes_or_no(
                f"{self.name}: {option}",
                f"CONTAINS({enclosed}, {quoted_text(mark + option + mark)})",
            )
            for option in self.options
        ]

    @property
    def summary(self) -> str:
        return (
            f"A column for each of {counted(len(self.options), 'option')} in {quote(self.column)}"
        )


class NewTarget(Struct, frozen=True, tag="target"):
    """Yes where a number meets a condition, or a category has one of some levels, and else no."""

    name: str
    column: str
    levels: Levels = ()
    comparison: Comparison = ">="
    value: float = 0.0

    def formulas(self) -> list[Derive]:
        test = f"IN {_listed(self.levels)}" if self.levels else f"{self.comparison} {self.value!r}"
        return [_yes_or_no(self.name, f"{quoted_name(self.column)} {test}")]

    @property
    def summary(self) -> str:
        test = f"{COMPARISONS[self.comparison]} {_figure(self.value)}"
        if self.levels:
            test = f"is {examples(self.levels).replace('” and “', '” or “')}"
        return f"Whether {quote(self.column)} {test}"


def _yes_or_no(name: str, test: str) -> Derive:
    return Derive(name, f"CASE {test} WHEN TRUE THEN 'yes' WHEN FALSE THEN 'no' END")


class TypedFormula(Struct, frozen=True, tag="formula"):
    """A formula that the visitor has typed."""

    name: str
    formula: str

    def formulas(self) -> list[Derive]:
        return [Derive(self.name, self.formula)]

    @property
    def summary(self) -> str:
        return self.formula


class JoinTable(Struct, frozen=True, tag="join"):
    """The columns of a second file, or of another sheet of the table's own."""

    file: FileReference | None
    sheet: str | None
    key: str
    other_key: str
    columns: dict[str, ColumnOverrides] = field(default_factory=dict)  # by their names there

    @property
    def name(self) -> str:
        """What the second table is called."""
        return self.file.name if self.file else self.sheet or ""

    def is_for(self, join: Join) -> bool:
        """Tell whether this step made that join. A table that is joined again gets a number."""
        is_named = join.table in (self.name, f"{self.name} {join.table.rpartition(' ')[2]}")
        is_same_sheet = self.sheet in (None, Choices.from_json(join.reading).sheet)
        return (
            is_named and is_same_sheet and (self.key, self.other_key) == (join.key, join.other_key)
        )

    @property
    def summary(self) -> str:
        return f"Its columns, joined on {quote(self.key)}"


FormulaStep = (
    DatePart | TimeBetween | Bins | MergeLevels | Rename | SplitOptions | NewTarget | TypedFormula
)
PreparationStep = FormulaStep | JoinTable
PreparationSteps = Annotated[list[PreparationStep], Meta(max_length=MAX_PREPARATION_STEPS)]
