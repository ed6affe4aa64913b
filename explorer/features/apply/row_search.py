"""Finding one row of the table by its ID."""

import numpy as np
import pandas as pd
import streamlit as st

from engine import InputError
from engine.data.cells.levels import label_key
from engine.data.cells.numbers import read_number
from engine.data.reading.notes import quote
from engine.data.table import Table
from engine.native.arrays import Ints
from explorer.runtime import work
from explorer.state.choice import ChosenProblem
from explorer.state.session import queue_message, view_state

_KEY = "row id"


def id_box(chosen: ChosenProblem) -> None:
    """Draw a box that picks the row with a typed ID, if the table has a column of IDs."""
    table = chosen.opened.table
    if not (columns := work.compute(chosen.opened.key.plus("IDs"), lambda: id_columns(table))):
        return

    def find() -> None:
        if not (typed := st.session_state[_KEY].strip()):
            return
        try:
            rows = rows_with_id(table, columns, typed, chosen.problem.inputs.index)
        except InputError as error:
            queue_message(str(error))
            return
        view_state().for_table(chosen.opened.source.name).row = int(rows[0]) + 1
        st.session_state[_KEY] = ""
        if len(rows) > 1:
            queue_message(f"{len(rows):,} rows have the ID {quote(typed)}. The first is shown.")

    st.text_input(
        "Find by ID",
        key=_KEY,
        on_change=find,
        placeholder="Find by ID",
        width=130,
        max_chars=200,
        label_visibility="collapsed",
    )


def id_columns(table: Table) -> list[str]:
    """Return the identifiers, and then any other whole numbers or texts that never repeat."""
    names = [name for name, kind in table.kinds.items() if kind == "identifier"]
    for name, values in table.frame.items():
        is_whole = table.kinds[name] == "number" and not (values % 1).any()
        if (is_whole or table.kinds[name] in ("text", "category")) and values.is_unique:
            names.append(name)
    return names


def rows_with_id(table: Table, columns: list[str], typed: str, in_use: pd.Index) -> Ints:
    """Return the places of the rows in use that have this ID, in the first column that holds it.

    An exact match wins. Otherwise case and spacing are ignored, and "007" finds 7.
    """
    for name in columns:
        values = table.frame[name]
        is_found = values.astype("str") == typed
        if not is_found.any() and values.dtype.kind not in "fiu":
            is_found = values.astype("str").map(label_key, "ignore") == label_key(typed)
        if not is_found.any() and (number := read_number(typed)) is not None and number < 2**53:
            is_found = pd.to_numeric(values.astype("str"), errors="coerce") == number
        if not is_found.any():
            continue
        if not len(rows := np.intersect1d(np.flatnonzero(is_found), in_use)):
            raise InputError(
                f"The row with the ID {quote(typed)} is set aside by a filter, or has no target."
            )
        return rows
    raise InputError(f"No row has {quote(typed)} in {quote(columns[0])}.")
