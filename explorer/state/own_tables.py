"""Opening a file as one of the visitor's own tables.

It may be a new table, a corrected file of the same name as an earlier one, or the file that a
link, a project or an autosave is waiting for. In the last two cases it takes over their choices.
"""

from engine import InputError
from engine.data.reading.notes import list_in_words, quote
from engine.data.reading.text_files import SEPARATORS
from explorer.state import held_files, sources
from explorer.state.choice import on_screen
from explorer.state.file_reference import FileReference
from explorer.state.link_reading import apply_link
from explorer.state.preparation import prepare, second_files
from explorer.state.session import queue_message, view_state, workspace
from explorer.state.sources import TableSource
from explorer.state.uploads import UserFile
from explorer.state.workspace import (
    DatabaseQuery,
    ReadingOverrides,
    TableChoices,
    compacted,
)

_MAX_OWN_TABLES = 5


def open_table(file: UserFile, query: DatabaseQuery | None = None) -> None:
    """Add a file to the visitor's tables and choose it. It may be the result of a `query`.

    Raises `InputError`, and changes nothing, if it cannot take the place of the table whose
    choices it would take over.
    """
    work = workspace()
    awaited = sources.awaited_table()
    earlier = awaited or work.tables.get(sources.own_name(file.name))
    choices = compacted(earlier or TableChoices())
    choices.file = FileReference(file.name, file.digest)
    choices.query = query
    source = sources.own(file, choices)
    messages = []
    if earlier and earlier.file and (awaited or _is_readable(earlier)):
        messages = _take_over(source, earlier.file, is_awaited=bool(awaited))
    held_files.hold(file)
    if earlier and earlier.file:
        del work.tables[sources.own_name(earlier.file.name)]
    work.tables.pop(source.name, None)
    work.tables[source.name] = choices
    work.table = source.name
    _drop_oldest_tables()
    for message in messages:
        queue_message(message)
    link, view_state().waiting_link = view_state().waiting_link, None
    if link and earlier and earlier.file and link.parameters["file"] == earlier.file.name:
        apply_link(link.parameters | {"file": file.name}, link.page)


def _is_readable(choices: TableChoices) -> bool:
    file = held_files.find(choices.file)
    return file is not None and _reading_error(sources.own(file, choices)) is None


def _reading_error(source: TableSource) -> InputError | None:
    try:
        source.read()
    except InputError as error:
        return error
    return None


def _take_over(source: TableSource, earlier: FileReference, is_awaited: bool) -> list[str]:
    """Read a file with an earlier file's choices, and return what the visitor is to be told."""
    choices = source.choices
    title = quote(source.title)
    overrides = _overrides_in_words(choices.reading)
    messages = []
    if _reading_error(source):
        choices.reading = ReadingOverrides(
            columns=choices.reading.columns, rules=choices.reading.rules
        )
        source.read()
        messages.append(f"{title} cannot be read with {overrides}, so that choice is dropped.")
    if is_awaited and choices.target and not _can_have(source, choices.target):
        raise InputError(f"It lacks the column to predict, {quote(choices.target)}.")
    if is_awaited and choices.file and earlier.sha256 not in ("", choices.file.sha256):
        messages.append(
            "This is not the file that the work was saved with, so results will differ."
        )
    return messages


def _can_have(source: TableSource, column: str) -> bool:
    """Tell whether a table has a column, or may get it from a second file that is yet to come."""
    steps = source.choices.steps
    is_waiting = not all(map(held_files.find, second_files(steps)))
    return is_waiting or column in prepare(source, steps)[0].table.kinds


def _overrides_in_words(reading: ReadingOverrides) -> str:
    """List the overrides that concern the whole file, as in "sheet “2024” and header row 3"."""
    separator = SEPARATORS.get(reading.separator or "", "chosen")
    parts = [
        reading.sheet and f"sheet {quote(reading.sheet)}",
        reading.separator and f"the {separator} separator",
        reading.encoding and f"the encoding {quote(reading.encoding)}",
        reading.header_row is not None and f"header row {reading.header_row}",
    ]
    given = [part for part in parts if part]
    return list_in_words(given) if given else ""


def _drop_oldest_tables() -> None:
    """Keep a few own tables. Those that cannot be read go first, and never the one on screen."""
    work = workspace()
    chosen = on_screen()
    names = [name for name, choices in work.tables.items() if choices.file]
    others = [name for name in names[:-1] if not (chosen and chosen.opened.source.name == name)]
    if len(names) > _MAX_OWN_TABLES:
        name = min(others, key=lambda name: _is_readable(work.tables[name]))
        title = quote(sources.titles(work)[name])
        queue_message(f"The app keeps {_MAX_OWN_TABLES} of your tables, so {title} was closed.")
        del work.tables[name]
