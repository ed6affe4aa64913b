"""The form of a join: the second table, and the key in each table."""

from functools import partial

from engine.data.reading.notes import quote
from engine.data.table import Table
from explorer.features.data.step_forms import Fields, Incomplete
from explorer.runtime.hosting import host
from explorer.state import held_files
from explorer.state.preparation import second_table
from explorer.state.preparation_steps import JoinTable, PreparationStep
from explorer.state.uploads import UserFile
from explorer.ui.text import small_print
from explorer.ui.uploader import uploader


def join_form(fields: Fields) -> PreparationStep:
    """Draw the form, and return the join that it describes."""
    table, file = fields.table, fields.values.get("file")
    sheets = [name for name in table.sheets if name != table.choices.sheet]
    label = "Another file" if file else "Or a second file" if sheets else "The second table"
    sheet = fields.pick("Sheet to join", "sheet", sheets) if sheets and not file else None
    if file:
        small_print(f"Joining {quote(file.name)}.")
    uploader(label, "second table", partial(_keep, fields))
    if not (file or sheet):
        advice = "Drop in the second table." if host().uploads else "This host takes no uploads."
        raise Incomplete(f"{advice} Each row here takes the columns of its matching row there.")
    other = second_table(fields.source, file, sheet)
    if file and len(other.sheets) > 1:
        sheet = fields.pick("Its sheet", "sheet", other.sheets, other.choices.sheet)
        other = second_table(fields.source, file, sheet)
    likely, other_likely = _likely_keys(table, other)
    key = fields.pick("Key in this table", "key", list(table.kinds), likely)
    other_likely = key if key in other.kinds else other_likely
    other_key = fields.pick("Key in the second table", "other_key", list(other.kinds), other_likely)
    return JoinTable(file, sheet, key, other_key, fields.values.get("columns", {}))


def _keep(fields: Fields, upload: UserFile) -> None:
    fields.values.clear()
    fields.values["file"] = held_files.hold(upload)


def _likely_keys(table: Table, other: Table) -> tuple[str | None, str | None]:
    """Return a name that both tables have, and if possible one whose values never repeat there."""
    names = {name.casefold(): name for name in table.kinds}
    shared = [name for name in other.kinds if name.casefold() in names]
    shared.sort(key=lambda name: not other.frame[name].dropna().is_unique)
    return (names[shared[0].casefold()], shared[0]) if shared else (None, None)
