"""Boxes for a number or a date, which read what is typed as the file reader reads a cell.

Streamlit's own boxes drop a decimal comma, so that 20,5 becomes 205, and send a typed date only
when the calendar closes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import streamlit as st

from engine import InputError
from engine.data.cells.numbers import read_number
from engine.data.reading.dates import parse_dates
from engine.data.reading.grid import as_cells
from engine.data.reading.notes import quote
from explorer.state.session import Owner, choice_or_default, session_object, set_choice
from explorer.ui.text import show, tag

Value = TypeVar("Value", float, date)


@dataclass(frozen=True)
class ValueFormat(Generic[Value]):
    """How one kind of value is written into a box, and read from it."""

    write: Callable[[Value], str]
    read: Callable[[str], Value]  # raises `InputError` with the reason
    placeholder: str = ""


def number_format(low: float = -math.inf, high: float = math.inf) -> ValueFormat[float]:
    """Return the format of a number in this range, with a decimal point or a decimal comma."""

    def read(text: str) -> float:
        number = read_number(text)
        if number is None or not math.isfinite(number):
            raise InputError(f"{quote(text, 20)} is not a number.")
        if not low <= number <= high:
            raise InputError(f"It must be from {low:,.0f} to {high:,.0f}.")
        return number

    return ValueFormat(lambda number: f"{number:.15g}", read)


def date_format(day_first: bool | None) -> ValueFormat[date]:
    """Return the format of a date. `day_first` is the order in which its column was written."""

    def read(text: str) -> date:
        (moment,) = parse_dates(as_cells([text]), day_first, False, False).values
        if np.isnat(moment):
            raise InputError(f"{quote(text, 20)} is not a date.")
        return moment.astype("datetime64[D]").item()

    return ValueFormat(date.isoformat, read, "YYYY-MM-DD")


class _Entry(NamedTuple):
    """The text in a box, and the choice as it was once that text had been read."""

    text: str
    value: Any
    error: str


@dataclass
class _Entries:
    by_key: dict[str, _Entry] = field(default_factory=dict)


def typed_input(
    label: str,
    owner: Owner,
    name: Any,
    default: Value | None,
    key: str,
    value_format: ValueFormat[Value],
    is_required: bool = False,
    **arguments: Any,
) -> Value | None:
    """Draw a box that shows and sets a choice, and return its value, which is None if it is empty.

    Text that cannot be read changes nothing, and the reason stands under the box.
    """
    entries = session_object(_Entries).by_key

    def remember() -> None:
        text, error = st.session_state[key], ""
        try:
            if is_required and not text.strip():
                raise InputError("It cannot be empty.")
            set_choice(owner, name, value_format.read(text.strip()) if text.strip() else None)
        except InputError as reason:
            error = str(reason)
        entries[key] = _Entry(text, choice_or_default(owner, name, default), error)

    value = choice_or_default(owner, name, default)
    written = "" if value is None else value_format.write(value)
    # The visitor's own text stays in the box, unless something else has changed the choice since.
    if key not in entries or entries[key].value != value or key not in st.session_state:
        entries[key] = _Entry(written, value, "")
        st.session_state[key] = written
    entry = entries[key]
    arguments = {"placeholder": value_format.placeholder, "live": "400ms"} | arguments
    with st.container(gap=None):
        st.text_input(label, key=key, on_change=remember, autocomplete="off", **arguments)
        if entry.error:
            in_use = f" {written} is still used." if written else ""
            show(tag("p", entry.error + in_use, kind="small invalid", role="status"))
        elif entry.text.strip() != written:
            show(tag("p", f"Read as {written}.", kind="small", role="status"))
    return value


def is_unreadable(key: str) -> bool:
    """Return whether the box with this key holds text that could not be read."""
    return bool(session_object(_Entries).by_key[key].error)
