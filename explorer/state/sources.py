"""The tables that a visitor can choose: samples, generated toy tables, and their own files."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine import InputError, read_table, scan_table
from engine.data.reading import limits
from engine.data.reading.choices import Choices
from engine.data.reading.large import LargeTable
from engine.data.reading.table import Table
from engine.data.toys import TOYS
from explorer.runtime.hosting import host
from explorer.runtime.paths import HOME
from explorer.runtime.work import Key, compute
from explorer.state.session import choice_or_default, record
from explorer.state.uploads import UserFile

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
TOY_SIZES = (20, 50, 100, 200, 400, 1000, 2000, 5000)
DEFAULT_TOY_ROWS = 400
DEFAULT_TOY_NOISE = 0.2
MAX_TOY_NOISE = 0.6
_MAX_OWN_FILES = 5
_MAX_OWN_FILES_ON_A_HOST = 2


@dataclass(frozen=True, eq=False)
class TableSource:
    """A file that can be read as a table, and the visitor's choices about how to read it."""

    # Choices are recorded under this name. It stays the same when a toy table is resized or a
    # corrected file is uploaded, so the choices stay too.
    name: str
    title: str
    key: Key  # changes with the content
    content: Callable[[], bytes]  # returns nothing if the file is too large to hold
    path: Path | None = None  # if it was opened by its path
    digest: str = ""  # the SHA-256 of a visitor's own file; other tables have none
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
    def file_choices(self) -> dict[str, Any]:
        """The visitor's overrides of the sheet, separator and encoding."""
        return record("file", self.key)

    @property
    def sheet_choices(self) -> dict[str, Any]:
        """The override of the header row, which is recorded for each sheet."""
        return record("sheet", self.key, self.file_choices.get("sheet"))

    def column_choices(self, column: str) -> dict[str, Any]:
        """Return the overrides of one column's kind, missing values, order and so on."""
        return record("columns", self.name).setdefault(column, {})

    @property
    def overrides(self) -> Choices:
        """All of the visitor's overrides, in the form that the reader takes."""
        recorded = record("columns", self.name)
        columns = {name: without_none(given) for name, given in recorded.items()}
        columns = {name: given for name, given in sorted(columns.items()) if given}
        return Choices().changed(columns, **self.file_choices, **self.sheet_choices)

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

        # The table in use is held anyway, so it is not read again if the cache has dropped it.
        in_use = record("table in use")
        if in_use.get("key") != key:
            in_use.update(table=compute(key, read, "Reading", may_ask=False), key=key)
        return in_use["table"], key


def without_none(choices: dict[Any, Any]) -> dict[Any, Any]:
    """Return the choices that have been made, leaving out those that are None."""
    return {name: value for name, value in choices.items() if value is not None}


def sample_titles() -> dict[str, str]:
    """Return the title of each sample by its name, with the host's own tables first."""
    return {name: _title(name) for name in host().table_files} | SAMPLES


def _title(name: str) -> str:
    return SAMPLES.get(name) or Path(name).stem.replace("_", " ")


def sample(name: str) -> TableSource:
    """Return one of the host's tables or of our samples."""
    path = host().table_files.get(name) or HOME / "sample_data" / f"{name}.csv"
    key = Key(("sample", name, path.stat().st_mtime_ns), private=False)
    return TableSource(name, _title(name), key, path.read_bytes)


def toy(name: str, rows: int, noise: float, seed: int) -> TableSource:
    """Return a generated table. It goes through CSV, so that it is read like any other."""

    def content() -> bytes:
        return TOYS[name](rows, noise, seed).to_csv(index=False).encode()

    key = Key(("toy", name, rows, noise, seed), private=False)
    return TableSource(name, TOY_TITLES[name], key, content, toy_shape=(rows, noise))


def add_own_file(upload: UserFile) -> TableSource:
    """Add a file to the visitor's tables and choose it. Beyond a few, the oldest is dropped."""
    key = Key(("file", upload.digest), private=True)
    source = TableSource(
        f"own:{upload.name}", upload.name, key, lambda: upload.content, upload.path, upload.digest
    )
    own = record("own files")
    own.pop(source.name, None)
    own[source.name] = source
    while len(own) > (_MAX_OWN_FILES if host().is_local else _MAX_OWN_FILES_ON_A_HOST):
        del own[next(iter(own))]
    record("table")["name"] = source.name
    return source


def own_file(title: str) -> TableSource | None:
    """Return the visitor's own table with this file name, if there is one."""
    return record("own files").get(f"own:{title}")


def current_name() -> str:
    """Return the chosen table's name. Until the visitor picks one, it is the first sample's."""
    names = [*sample_titles(), *TOY_TITLES, *record("own files")]
    return choice_or_default(record("table"), "name", names[0], names)


def current_source() -> TableSource:
    """Return the chosen table's source."""
    name = current_name()
    choices = record("table")
    if name not in TOY_TITLES:
        return record("own files").get(name) or sample(name)
    rows = choices.get("rows", DEFAULT_TOY_ROWS)
    noise = choices.get("noise", DEFAULT_TOY_NOISE)
    return toy(name, rows, noise, record("hold-out").get("seed", 0))


def has_column(source: TableSource, name: str | None) -> bool:
    """Return whether the table can be read and has this column. None asks for no column."""
    try:
        return name is None or name in source.read()[0].kinds
    except InputError:
        return False
