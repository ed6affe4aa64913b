"""The tables on offer: samples, generated toys, and the visitor's own file."""

import hashlib
import io
from dataclasses import dataclass

from engine import read_table
from engine.data.reading import Table
from engine.data.toys import TOYS
from explorer.home import HOME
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
    name: str  # the same for every size of a toy, so that its target stays chosen
    title: str
    key: Key
    table: Table


def sample(name: str) -> Source:
    key = Key(("sample", name), private=False)
    table = compute(key, lambda: read_table(HOME / "sample_data" / f"{name}.csv"))
    return Source(name, SAMPLES[name], key, table)


def toy(name: str, rows: int, noise: float, seed: int) -> Source:
    key = Key(("toy", name, rows, noise, seed), private=False)
    return Source(name, TOY_TITLES[name], key, compute(key, lambda: TOYS[name](rows, noise, seed)))


def own_file(title: str, content: bytes) -> Source:
    digest = hashlib.sha256(content).hexdigest()
    return Source(
        digest, title, Key(("file", digest), private=True), read_table(io.BytesIO(content))
    )
