"""The tables that a visitor can choose: samples, generated toy tables, and their own files."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import msgspec

from engine import read_table, scan_table
from engine.data.reading import limits
from engine.data.reading.choices import Choices
from engine.data.reading.large import LargeTable
from engine.data.table import Table
from engine.data.toys import TOYS
from explorer.runtime.hosting import host
from explorer.runtime.paths import HOME
from explorer.runtime.work import Key, compute
from explorer.state import held_files
from explorer.state.column_overrides import as_changes
from explorer.state.session import choice_or_default, session_object, workspace
from explorer.state.uploads import UserFile
from explorer.state.workspace import TableChoices, ToySize, Workspace, compacted

SAMPLES = {
    "titanic": "Titanic passengers",
    "penguins": "Palmer penguins",
    "play_tennis": "Play tennis",
    "fuel_economy": "Fuel economy",
    "credit": "Credit applicants",
    "diamonds": "Diamond prices",
}
TOY_TITLES = {
    "moons": "Toy: two moons",
    "circles": "Toy: circles",
    "xor": "Toy: XOR",
    "diagonal": "Toy: diagonal",
    "curve": "Toy: noisy curve",
}
TOY_SIZES: tuple[int, ...] = get_args(ToySize)


@dataclass
class _LastRead:
    """The table that was read last. It is in use, so it is held even if the cache drops it."""

    entry: tuple[Table | LargeTable, Key] | None = None


@dataclass(frozen=True, eq=False)
class TableSource:
    """A file that can be read as a table, with the visitor's choices about it."""

    # Its key in the workspace. That stays the same when a toy table is resized or a corrected file
    # is uploaded, so the choices stay too.
    name: str
    title: str
    key: Key  # changes with the content
    content: Callable[[], bytes]  # returns nothing if the file is too large to hold
    choices: TableChoices
    path: Path | None = None  # if it was opened by its path
    toy_shape: tuple[int, float] | None = None  # a toy table's number of rows and its noise

    @property
    def file_name(self) -> str:
        """The name by which an exported script opens this table."""
        if self.large:
            return str(self.path)
        if self.key.private:
            return self.title
        return self.name if "." in self.name else f"{self.name}.csv"

    @property
    def overrides(self) -> Choices:
        """The visitor's overrides of how it is read, in the form that the reader takes."""
        given = msgspec.to_builtins(compacted(self.choices.reading))
        del given["columns"]
        return Choices().changed(as_changes(self.choices.reading.columns), **given)

    def read(self) -> tuple[Table, Key]:
        """Return the table, or a sample of it if it is too large to hold, and its cache key."""
        table, key = self._opened()
        return (table.sample if isinstance(table, LargeTable) else table), key

    @property
    def large(self) -> LargeTable | None:
        """The whole table on disk, if `read` gives only a sample of it."""
        table = self.path and self._opened()[0]
        return table if isinstance(table, LargeTable) else None

    def _opened(self) -> tuple[Table | LargeTable, Key]:
        overrides = self.overrides
        key = self.key.plus(overrides.to_json())

        def read() -> Table | LargeTable:
            if self.path and not self.content():
                return scan_table(self.path, like=overrides)
            try:
                with limits.lowered(host().reading if self.key.private else limits.ReadingLimits()):
                    return read_table(io.BytesIO(self.content()), like=overrides)
            except limits.TooLarge:
                if not self.path:
                    raise
                return scan_table(self.path, like=overrides)

        last = session_object(_LastRead)
        if last.entry is None or last.entry[1] != key:
            last.entry = compute(key, read, "Reading", may_ask=False), key
        return last.entry


def sample_titles() -> dict[str, str]:
    """Return the title of each sample by its name, with the host's own tables first."""
    return {name: _title(name) for name in host().table_files} | SAMPLES


def built_in_titles() -> dict[str, str]:
    """Return the title of each table that every visitor can open: the samples, then the toys."""
    return sample_titles() | TOY_TITLES


def _title(name: str) -> str:
    return SAMPLES.get(name) or Path(name).stem.replace("_", " ")


def sample(name: str, choices: TableChoices) -> TableSource:
    """Return one of the host's tables or of our samples."""
    path = host().table_files.get(name) or HOME / "sample_data" / f"{name}.csv"
    key = Key(("sample", name, path.stat().st_mtime_ns), private=False)
    return TableSource(name, _title(name), key, path.read_bytes, choices)


def toy(name: str, rows: int, noise: float, seed: int, choices: TableChoices) -> TableSource:
    """Return a generated table. It goes through CSV, so that it is read like any other."""

    def content() -> bytes:
        return TOYS[name](rows, noise, seed).to_csv(index=False).encode()

    key = Key(("toy", name, rows, noise, seed), private=False)
    return TableSource(name, TOY_TITLES[name], key, content, choices, toy_shape=(rows, noise))


def own_name(file_name: str) -> str:
    """Return the key in the workspace of the visitor's own table with this file name."""
    return f"own:{file_name}"


def own(file: UserFile, choices: TableChoices) -> TableSource:
    """Return one of the visitor's own tables, under the name that its choices give it."""
    assert choices.file
    title = choices.file.name
    key = Key(("file", file.digest), private=True)
    return TableSource(own_name(title), title, key, lambda: file.content, choices, file.path)


def titles(work: Workspace) -> dict[str, str]:
    """Return the title of each table that can be chosen, with the visitor's newest first."""
    own_tables = reversed(work.tables.items())
    own_titles = {name: choices.file.name for name, choices in own_tables if choices.file}
    return own_titles | built_in_titles()


def current_name(work: Workspace) -> str:
    """Return the chosen table's name. Until the visitor picks one, it is the first sample's."""
    return choice_or_default(work, "table", next(iter(sample_titles())), titles(work))


def current_source() -> TableSource | None:
    """Return the chosen table's source, or None if that is a file which the app does not hold."""
    work = workspace()
    name = current_name(work)
    choices = work.for_table(name)
    if choices.file:
        file = held_files.find(choices.file)
        return own(file, choices) if file else None
    if name in TOY_TITLES:
        return toy(name, work.toy_rows, work.toy_noise, work.seed, choices)
    return sample(name, choices)


def awaited_table() -> TableChoices | None:
    """Return the choices for the chosen table, if the visitor has yet to drop its file in."""
    work = workspace()
    choices = work.for_table(current_name(work))
    return choices if choices.file and not held_files.find(choices.file) else None
