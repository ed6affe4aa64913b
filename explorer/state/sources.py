"""The files on offer: samples, generated toys, and the visitor's own."""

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
TOY_ROWS, TOY_NOISE, MOST_NOISE = 400, 0.2, 0.6
_MOST_OWN_FILES, _MOST_OWN_FILES_ON_A_HOST = 5, 2


@dataclass(frozen=True, eq=False)
class TableSource:
    name: str  # stays when a toy is resized or a corrected file is sent, and so do its choices
    title: str
    key: Key
    content: Callable[[], bytes]  # empty if it is too large to hold
    path: Path | None = None  # if the user gave one

    @property
    def file_name(self) -> str:
        """What a script would open."""
        if self.large:
            return str(self.path)
        return self.title if self.key.private else self.name + ".csv" * ("." not in self.name)

    @property
    def file_choices(self) -> dict[str, Any]:
        """The visitor's overrides of the sheet, separator and encoding."""
        return record("file", self.key)

    @property
    def sheet_choices(self) -> dict[str, Any]:
        """The override of the header row, which is each sheet's own."""
        return record("sheet", self.key, self.file_choices.get("sheet"))

    def column_choices(self, column: str) -> dict[str, Any]:
        return record("columns", self.name).setdefault(column, {})

    @property
    def asked(self) -> Choices:
        columns = {name: _given(given) for name, given in record("columns", self.name).items()}
        columns = {name: given for name, given in sorted(columns.items()) if given}
        return Choices().changed(columns, **self.file_choices, **self.sheet_choices)

    def read(self) -> tuple[Table, Key]:
        """Of a large table, a sample."""
        found, key = self._opened()
        return found.sample if isinstance(found, LargeTable) else found, key

    @property
    def large(self) -> LargeTable | None:
        found = self.path and self._opened()[0]
        return found if isinstance(found, LargeTable) else None

    def _opened(self) -> tuple[Table | LargeTable, Key]:
        asked = self.asked
        key = self.key.plus(asked.to_json())

        def read() -> Table | LargeTable:
            if self.path and not self.content():
                return scan_table(self.path, like=asked)
            try:
                with limits.lowered(host().reading if self.key.private else limits.ReadingLimits()):
                    return read_table(io.BytesIO(self.content()), like=asked)
            except limits.TooLarge:
                if not self.path:
                    raise
                return scan_table(self.path, like=asked)

        # The table in use is held anyway, so it is not read again if the store has dropped it.
        in_use = record("table in use")
        if in_use.get("key") != key:
            in_use.update(found=compute(key, read, "Reading", may_ask=False), key=key)
        return in_use["found"], key


def _given(choices: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in choices.items() if value is not None}


def sample_titles() -> dict[str, str]:
    """The host's own tables, by their files' names, and then ours."""
    return {name: _title(name) for name in host().table_files} | SAMPLES


def _title(name: str) -> str:
    return SAMPLES.get(name) or Path(name).stem.replace("_", " ")


def sample(name: str) -> TableSource:
    path = host().table_files.get(name) or HOME / "sample_data" / f"{name}.csv"
    key = Key(("sample", name, path.stat().st_mtime_ns), private=False)
    return TableSource(name, _title(name), key, path.read_bytes)


def toy(name: str, rows: int, noise: float, seed: int) -> TableSource:
    def content() -> bytes:
        return TOYS[name](rows, noise, seed).to_csv(index=False).encode()

    return TableSource(
        name, TOY_TITLES[name], Key(("toy", name, rows, noise, seed), False), content
    )


def keep_own(upload: UserFile) -> TableSource:
    """Add it to the visitor's tables, and turn to it."""
    key = Key(("file", upload.digest), private=True)
    source = TableSource(
        f"own:{upload.name}", upload.name, key, lambda: upload.content, upload.path
    )
    own = record("own files")
    own.pop(source.name, None)
    own[source.name] = source
    while len(own) > (_MOST_OWN_FILES if host().is_local else _MOST_OWN_FILES_ON_A_HOST):
        del own[next(iter(own))]
    record("table")["name"] = source.name
    return source


def current_name() -> str:
    """The host's first table, or else our first, until the visitor picks one."""
    names = [*sample_titles(), *TOY_TITLES, *record("own files")]
    return choice_or_default(record("table"), "name", names[0], names)


def current_source() -> TableSource:
    name, choices = current_name(), record("table")
    if name not in TOY_TITLES:
        return record("own files").get(name) or sample(name)
    rows, noise = choices.get("rows", TOY_ROWS), choices.get("noise", TOY_NOISE)
    return toy(name, rows, noise, record("hold-out").get("seed", 0))


def has_column(source: TableSource, name: str | None) -> bool:
    try:
        return name is None or name in source.read()[0].kinds
    except InputError:
        return False
