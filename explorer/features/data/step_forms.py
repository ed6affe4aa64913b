"""The form of each kind of step. Each draws its fields, and returns the step that they describe."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, get_args

import numpy as np
import streamlit as st

from engine import InputError
from engine.data.cells.numbers import read_number
from engine.data.preparing.applying import MAX_NAME_LENGTH
from engine.data.preparing.functions import FUNCTIONS
from engine.data.preparing.names import shortest_name
from engine.data.preparing.new_columns import taken_names
from engine.data.reading.labels import natural_key
from engine.data.reading.notes import quote
from engine.data.table import Table
from explorer.state import preparation_steps as steps
from explorer.state.preparation_steps import LevelGroup, PreparationStep
from explorer.state.sources import TableSource
from explorer.ui.text import show, small_print, tag
from explorer.ui.typed_values import number_format, typed_input
from explorer.ui.widgets import bound_widget

_MOST_LISTED_LEVELS = 1000
_SEPARATORS = {",": "Comma", ";": "Semicolon", "|": "Bar", "/": "Slash", " ": "Space"}
_TEXT_KINDS = ("category", "text", "identifier")


class Incomplete(Exception):
    """The form does not describe a step yet. The message says what to do next."""


@dataclass(frozen=True)
class Fields:
    """Draws the fields of one step, which is to be made on `table`, and keeps their `values`."""

    values: dict[str, Any]
    table: Table
    source: TableSource
    target: str
    key: str

    def ask(self, widget: Any, label: str, name: str, default: Any, **arguments: Any) -> Any:
        """Draw a widget for one value, and return that."""
        key = f"{self.key}:{name}"
        return bound_widget(widget, label, self.values, name, default, key=key, **arguments)

    def pick(
        self, label: str, name: str, options: Sequence[Any], first: Any = None, **more: Any
    ) -> Any:
        """Draw a menu, which starts at `first` if that is among its options."""
        default = first if first in options else options[0]
        return self.ask(st.selectbox, label, name, default, options=options, **more)

    def columns(self, *kinds: str) -> list[str]:
        """Return the columns of these kinds. Raise `Incomplete` if there are none."""
        if found := [name for name, kind in self.table.kinds.items() if kind in kinds]:
            return found
        raise Incomplete(f"This table has no {kinds[0]} column. Set a column’s kind under Columns.")

    def text(self, label: str, name: str, usual: str) -> str:
        """Draw a box for a name, which is `usual` while it is empty."""
        limits = {"placeholder": usual, "live": "400ms", "max_chars": MAX_NAME_LENGTH}
        return " ".join(self.ask(st.text_input, label, name, "", **limits).split()) or usual

    def new_name(self, usual: str, label: str = "Name of the new column") -> str:
        """Draw the box for the new column's name. The usual one is made to differ from others."""
        taken, stem = taken_names(self.table), usual[: MAX_NAME_LENGTH - 5].strip()
        names = (stem, *(f"{stem} {count}" for count in range(2, len(taken) + 3)))
        free = next(one for one in names if one.casefold() not in taken)
        # A saved step's usual name goes on following its fields, so that it stays true.
        if self.values.pop("is_saved", False) and self.values["name"] == free:
            self.values["name"] = ""
        return self.text(label, "name", free)

    def levels(self, label: str, name: str, options: Sequence[str]) -> tuple[str, ...]:
        """Draw a choice of several levels."""
        self.values[name] = list(self.values.get(name, ()))
        listed = list(dict.fromkeys([*options[:_MOST_LISTED_LEVELS], *self.values[name]]))
        return tuple(
            self.ask(st.multiselect, label, name, [], options=listed, placeholder="Choose")
        )


def _date_part(fields: Fields) -> PreparationStep:
    column = fields.pick("Date", "column", fields.columns("date"))
    part = fields.pick("Part", "part", get_args(steps.Part), "weekday", format_func=str.capitalize)
    return steps.DatePart(fields.new_name(f"{part} of {column}"), column, part)


def _time_between(fields: Fields) -> PreparationStep:
    dates = fields.columns("date")
    if len(dates) < 2:
        raise Incomplete(
            "This table has only one date. For the time since a fixed day, add the formula "
            f"DAYS_BETWEEN('2024-01-01', {shortest_name(dates[0])})."
        )
    start, end = fields.pick("From", "start", dates), fields.pick("To", "end", dates, dates[1])
    unit = fields.pick("In", "unit", get_args(steps.Unit), format_func=str.capitalize)
    return steps.TimeBetween(fields.new_name(f"{unit} from {start} to {end}"), start, end, unit)


def _bins(fields: Fields) -> PreparationStep:
    column = fields.pick("Number", "column", fields.columns("number"))
    values = fields.table.frame[column].dropna()
    quartiles = np.quantile(values, (0.25, 0.5, 0.75), method="higher") if len(values) else [0]
    usual = " ".join(dict.fromkeys(f"{float(f'{one:.4g}'):.15g}" for one in quartiles))
    if not isinstance(cuts := fields.values.get("cuts", ""), str):
        fields.values["cuts"] = " ".join(f"{one:.15g}" for one in cuts)
    help = "Numbers with spaces between them. Each begins a bin. At first they are the quartiles."
    typed = fields.ask(
        st.text_input, "Cut at", "cuts", "", placeholder=usual, live="400ms", help=help
    )
    name = fields.new_name(f"{column} bin")
    words = re.split(r"[;\s]+|,\s+", typed.strip(" ,;") or usual)
    # Without a space, a comma could part two cuts, mark a decimal or group thousands.
    if len(words) == 1 and "," in words[0]:
        raise InputError("Put spaces between the cuts, and write a single cut without a comma.")
    numbers = {word: read_number(word) for word in words}
    if unread := [word for word, one in numbers.items() if one is None or not np.isfinite(one)]:
        raise InputError(f"{quote(unread[0])} is not a number. Put spaces between the cuts.")
    if len(numbers) > steps.MAX_CUTS:
        raise InputError(f"A number can be cut at up to {steps.MAX_CUTS} places.")
    return steps.Bins(
        name, column, tuple(sorted({one for one in numbers.values() if one is not None}))
    )


def _merge_levels(fields: Fields) -> PreparationStep:
    column = fields.pick("Category", "column", fields.columns("category"))
    for place, group in enumerate(fields.values.pop("groups", ())):  # of a step that is changed
        fields.values[f"levels {place} {column}"] = group.levels
        fields.values[f"label {place} {column}"] = group.name
    counts = fields.table.frame[column].value_counts()
    read_as = fields.table.choices_of(column)
    free = _levels_in_order(fields.table, column)
    groups: list[LevelGroup] = []
    while free:
        at = f"{len(groups)} {column}"
        label = "Also merge or rename" if groups else "Levels to merge or rename"
        if not (levels := fields.levels(label, f"levels {at}", free)):
            break
        groups.append(
            LevelGroup(fields.text("Their new name", f"label {at}", " or ".join(levels)), levels)
        )
        free = [level for level in free if level not in levels]
    help = "Levels that a later file brings are merged with them."
    limits = {"min_value": 0, "max_value": 10**9, "help": help}
    least = fields.ask(
        st.number_input, "Merge levels with fewer rows than", "least_rows", 0, **limits
    )
    others = fields.text("Name of the rare levels", "others", "other") if least else "other"
    name = fields.new_name(f"{column} group", "Name of the column that replaces it")
    if not (groups or least):
        raise Incomplete("Choose levels to merge or rename, or a least number of rows.")
    kept = tuple(level for level in free if counts[level] >= least) if least else ()
    renamed = {level: group.name for group in groups for level in group.levels}
    order = [name for name, _ in groupby(renamed.get(level, level) for level in read_as.levels)]
    if read_as.ordered and (least or len(set(order)) < len(order)):
        small_print("The levels lose their order, unless only neighbours are merged.")
    is_ordered = read_as.ordered and not least and len(set(order)) == len(order)
    return steps.MergeLevels(
        name, column, tuple(groups), least, kept, others, tuple(order) if is_ordered else ()
    )


def _levels_in_order(table: Table, column: str) -> list[str]:
    """Return the levels that occur in a column: in their own order, or else as a list is sorted."""
    read_as, present = (
        table.choices_of(column),
        set(map(str, table.frame[column].dropna().unique())),
    )
    if read_as.ordered:
        return [level for level in read_as.levels if level in present]
    return sorted(present, key=natural_key)


def _rename(fields: Fields) -> PreparationStep:
    column = fields.pick("Column", "column", list(fields.table.kinds))
    if not (
        name := fields.text(
            "New name", "name", fields.table.descriptions.get(column, "")[:80].strip()
        )
    ):
        raise Incomplete("Type the column’s new name.")
    return steps.Rename(name, column)


def _options(fields: Fields) -> PreparationStep:
    answers = {name: fields.table.frame[name].dropna() for name in fields.columns(*_TEXT_KINDS)}

    def marks_in(name: str) -> list[str]:
        sample = " ".join(map(str, answers[name][:200]))
        return [mark for mark in ",;|" if mark in sample]

    column = fields.pick("Answer", "column", list(answers), next(filter(marks_in, answers), None))
    usual = max(marks_in(column), key=";|".__contains__, default=",")
    mark = fields.pick(
        "Between options", "separator", list(_SEPARATORS), usual, format_func=_SEPARATORS.get
    )
    name = fields.text("Start of the new names", "name", column[:100].strip())
    counts = Counter[str]()
    for answer, count in answers[column].value_counts().items():
        counts.update({part.strip(): count for part in str(answer).split(mark) if part.strip()})
    if not counts:
        raise Incomplete(f"{quote(column)} holds no answers.")
    if len(counts) > steps.MAX_OPTIONS:
        small_print(
            f"It has {len(counts):,} options, and the {steps.MAX_OPTIONS} commonest are used."
        )
    options = sorted((one for one, _ in counts.most_common(steps.MAX_OPTIONS)), key=natural_key)
    return steps.SplitOptions(name, column, mark, tuple(options))


def _new_target(fields: Fields) -> PreparationStep:
    column = fields.pick(
        "From the column", "column", fields.columns("number", "category"), fields.target
    )
    values = fields.table.frame[column].dropna()
    if fields.table.kinds[column] == "category":
        if "levels" in fields.values:
            fields.values[f"levels {column}"] = fields.values.pop("levels")
        options = _levels_in_order(fields.table, column)
        if not (levels := fields.levels("Yes if it is", f"levels {column}", options)):
            raise Incomplete("Choose the classes that count as yes.")
        return steps.NewTarget(
            fields.new_name(f"{column} is {' or '.join(levels)}"), column, levels
        )
    titles = steps.COMPARISONS
    comparison = fields.pick("Yes if it", "comparison", list(titles), format_func=titles.get)
    usual = float(f"{values.quantile(0.75, 'higher') if len(values) else 0:.3g}")
    key = f"{fields.key}:value"
    value = typed_input("Value", fields.values, "value", usual, key, number_format(), True)
    assert value is not None
    name = fields.new_name(f"{column} {titles[comparison].removeprefix('is ')} {value:.15g}")
    return steps.NewTarget(name, column, (), comparison, value)


def _formula(fields: Fields) -> PreparationStep:
    numbers = [shortest_name(name) for name, kind in fields.table.kinds.items() if kind == "number"]
    example = " / ".join(numbers[:2]) if numbers[1:] else 'debt / "monthly income"'
    formula = fields.ask(st.text_area, "Formula", "formula", "", placeholder=example, height=100)
    name = fields.new_name("new column")
    with st.expander("What a formula can use"):
        lines = [
            "Columns: " + ", ".join(map(shortest_name, list(fields.table.kinds)[:60])),
            "Operators: + - * / % || = <> < <= > >= AND OR NOT IN BETWEEN LIKE, IS NULL, and "
            "CASE WHEN … THEN … ELSE … END",
            "Functions: " + ", ".join(function.usage for function in FUNCTIONS.values()),
            "Text goes in single quotes. Missing values and division by zero give a missing value.",
        ]
        show(*(tag("p", line, kind="small spaced") for line in lines))
    if not formula.strip():
        raise Incomplete("Type a SQL expression, and press Ctrl+Enter to see its values.")
    return steps.TypedFormula(name, formula.strip())


# Each kind's title in the menu, and its form.
FORMULA_FORMS: dict[type, tuple[str, Callable[[Fields], PreparationStep]]] = {
    steps.TypedFormula: ("A formula", _formula),
    steps.NewTarget: ("A target of yes and no", _new_target),
    steps.DatePart: ("A part of a date", _date_part),
    steps.TimeBetween: ("The time between two dates", _time_between),
    steps.Bins: ("Bins of a number", _bins),
    steps.MergeLevels: ("Merge or rename levels", _merge_levels),
    steps.SplitOptions: ("A column for each ticked option", _options),
    steps.Rename: ("Rename a column", _rename),
}
