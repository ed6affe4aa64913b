"""The files on offer: samples, generated toys, and the visitor's own."""

import hashlib
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from engine import read_table
from engine.data.reading.table import Table
from engine.data.toys import TOYS
from explorer.home import HOME
from explorer.widgets import record
from explorer.work import Key, compute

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
    "curve": "Toy: noisy curve",
}


@dataclass(frozen=True, eq=False)
class Source:
    name: str  # the same for every size of a toy, so that its choices stay
    title: str
    key: Key
    content: Callable[[], bytes]

    @property
    def file_choices(self) -> dict[str, Any]:
        """The visitor's overrides of the sheet, separator, encoding and header row."""
        return record("file", self.name)

    def column_choices(self, column: str) -> dict[str, Any]:
        """The visitor's overrides for a column, under the present reading of the file."""
        return self._all_column_choices().setdefault(column, {})

    def _all_column_choices(self) -> dict[str, dict[str, Any]]:
        # Another sheet or header gives other columns, which must not inherit these.
        return record("columns", self.name, *sorted(_given(self.file_choices).items()))

    def read(self) -> tuple[Table, Key]:
        columns = {name: _given(given) for name, given in self._all_column_choices().items()}
        asked: dict[str, Any] = _given(self.file_choices) | {
            "columns": {k: v for k, v in columns.items() if v}
        }
        key = self.key.plus(json.dumps(asked, sort_keys=True))
        return compute(
            key, lambda: read_table(io.BytesIO(self.content()), **asked), "Reading", may_ask=False
        ), key


def _given(choices: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in choices.items() if value is not None}


def sample(name: str) -> Source:
    path = HOME / "sample_data" / f"{name}.csv"
    return Source(name, SAMPLES[name], Key(("sample", name), private=False), path.read_bytes)


def toy(name: str, rows: int, noise: float, seed: int) -> Source:
    def content() -> bytes:
        return TOYS[name](rows, noise, seed).to_csv(index=False).encode()

    return Source(name, TOY_TITLES[name], Key(("toy", name, rows, noise, seed), False), content)


def own_file(title: str, content: bytes) -> Source:
    digest = hashlib.sha256(content).hexdigest()
    return Source(digest, title, Key(("file", digest), private=True), lambda: content)
