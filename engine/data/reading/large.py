"""`scan_table`: a file or folder of any size, known by a sample and read in pieces."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from engine import progress
from engine.data.reading.choices import Choices, ColumnChoices
from engine.data.reading.grid import CellGrid, joined
from engine.data.reading.layout import Layout
from engine.data.reading.notes import Note, examples, quote, without_repeats
from engine.data.reading.pieces import Opened, Piece, pieces_of
from engine.data.reading.table import Table, check_named, choices_of, read_laid_out
from engine.errors import InputError
from engine.native.arrays import Flags, Floats

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".parquet", ".pq")
SAMPLE_ROWS, _SAMPLE_CELLS = 100_000, 3_000_000


@dataclass(frozen=True)
class PieceReader:
    """Reads any piece as the sample was read. It holds no rows, and can go to another process."""

    asked: Choices
    settled: Mapping[str, ColumnChoices]
    is_folder: bool

    def tables(self, piece: Piece, names: Sequence[str]) -> Iterator[Table]:
        choices = replace(self.asked, columns=self.settled)
        with naming_file_in_errors(piece.path, self.is_folder):
            for layout, own in piece.layouts(choices, for_fitting=True):
                with progress.listening(lambda _: None):
                    table = read_laid_out(_only(layout, names), self.asked, own, [])
                yield table


@dataclass(frozen=True, eq=False)
class LargeTable:
    """Iterating over it gives its rows as one `Table` after another."""

    sample: Table
    pieces: list[Piece] = field(repr=False)
    reader: PieceReader = field(repr=False)
    columns: tuple[str, ...]  # that a model may use

    @property
    def rows(self) -> int:
        return self.sample.sampled_from or len(self.sample.frame)

    def using(self, columns: Iterable[str]) -> "LargeTable":
        """With these as a model's inputs, in place of all that the reader does not leave out."""
        self.check_has(*(columns := tuple(columns)))
        return replace(self, columns=columns)

    def check_has(self, *names: str) -> None:
        if absent := [name for name in names if name not in self.sample.kinds]:
            raise InputError(self.sample.lacking(*absent))

    def __iter__(self) -> Iterator[Table]:
        for piece in self.pieces:
            yield from self.reader.tables(piece, list(self.sample.kinds))


def scan_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    columns: Mapping[str, Mapping[str, Any]] | None = None,
    like: Any = None,
) -> LargeTable:
    """Go once through a file, or a folder of files with the same columns, keeping a random sample.

    The sample settles how each column is read. The other arguments are those of `read_table`.
    """
    given = {"separator": separator, "encoding": encoding, "header_row": header_row}
    asked = choices_of(like).changed(columns or {}, **given)
    sampler, pieces, notes = _Sampler(), list[Piece](), list[Note]()
    for piece in pieces_in(Path(path), asked, notes):
        pieces.append(piece)
        with naming_file_in_errors(piece.path, Path(path).is_dir()):
            for opened in piece.layouts(asked, sampler.pick):
                sampler.take(opened, asked)
    layout, settled = sampler.drawn(notes)
    check_named(columns or (), layout)
    with progress.portion(1, 1):
        sample = read_laid_out(layout, asked, settled, [])
    if sampler.rows > len(sample.frame):
        counting = [name for name in sampler.counting if sample.kinds[name] == "number"]
        sample = replace(sample.with_identifiers(counting), sampled_from=sampler.rows)
    usable = tuple(name for name in sample.kinds if name not in sample.left_out)
    own = dict(sample.choices.columns)
    own |= {name: replace(own[name], kind="number") for name in _numeric_identifiers(sample)}
    reader = PieceReader(asked, own, Path(path).is_dir())
    return LargeTable(sample, pieces, reader, usable)


def files_in(path: Path) -> tuple[list[Path], list[Path]]:
    """The tables, and what else a folder holds. Names that begin with . or _ are no data."""
    if not path.is_dir():
        return [path], []
    found = sorted(file for file in path.rglob("*") if file.is_file())
    found = [f for f in found if not any(part[0] in "._" for part in f.relative_to(path).parts)]
    tables = [file for file in found if file.suffix.lower() in TABLE_SUFFIXES]
    if not tables:
        raise InputError(f"{quote(path.name)} is a folder with no CSV or Parquet file in it.")
    return tables, sorted(set(found) - set(tables))


def pieces_in(path: Path, choices: Choices, notes: list[Note]) -> Iterator[Piece]:
    """Of a file or a folder, with progress. `notes` gets what was passed over."""
    tables, others = files_in(path)
    if others:
        notes.append(
            Note(f"Skipped in the folder: {examples(f.name for f in others)}.", is_warning=True)
        )
    if any("=" in part for file in tables for part in file.relative_to(path).parts[:-1]):
        notes.append(Note("The names of the subfolders are not read as columns.", is_warning=True))
    done, total = 0, 1 + sum(file.stat().st_size for file in tables if file.exists())
    for file in tables:
        with naming_file_in_errors(file, path.is_dir()):
            for piece in pieces_of(file, choices):
                yield piece
                progress.report((done := done + piece.size) / total)


@contextmanager
def naming_file_in_errors(file: Path, is_in_folder: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if is_in_folder and file.name[:39] not in str(error):
            raise InputError(f"{quote(file.name)}: {error}") from error
        raise


def _only(layout: Layout, names: Sequence[str]) -> Layout:
    places = {name: at for at, name in enumerate(layout.names)}
    if absent := [name for name in names if name not in places]:
        raise InputError(f"It lacks {examples(absent)}, which the folder’s first file has.")
    columns = [layout.body.columns[places[name]] for name in names]
    unnamed = [layout.unnamed[places[name]] for name in names]
    return replace(
        layout, body=replace(layout.body, columns=columns), names=list(names), unnamed=unnamed
    )


class _Sampler:
    """Every row draws a lot, and those with the lowest are kept, in the order of the file."""

    def __init__(self) -> None:
        self.rows, self._generator, self._bar = 0, np.random.default_rng(0), 1.0
        self._first: Opened | None = None
        self._grids, self._lots, self._notes = list[CellGrid](), list[Floats](), dict[Note, None]()

    def pick(self, count: int) -> Flags:
        lots, self.rows = self._generator.random(count), self.rows + count
        self._lots.append(lots[lots <= self._bar])
        return lots <= self._bar

    def take(self, opened: Opened, asked: Choices) -> None:
        layout = opened[0]
        if not self._first:
            self._first = replace(layout, body=replace(layout.body, columns=[])), opened[1]
            self.counting = _counting_columns(opened, asked)
        names = self._first[0].names
        if extra := [name for name in layout.names[: layout.overflow] if name not in names]:
            raise InputError(f"It has {examples(extra)}, which the folder’s first file lacks.")
        self._grids.append(_only(layout, names).body)
        self._notes |= dict.fromkeys(layout.body.notes)
        if sum(map(len, self._grids)) > 1.3 * self._wanted:
            self._thin()

    @property
    def _wanted(self) -> int:
        return min(SAMPLE_ROWS, _SAMPLE_CELLS // len(self._grids[0].columns))

    def _thin(self) -> None:
        lots, grid = np.concatenate(self._lots), joined(self._grids)
        self._bar = np.sort(lots)[: self._wanted][-1] if len(lots) > self._wanted else self._bar
        self._grids, self._lots = [], [lots[lots <= self._bar]]
        grid = grid.where(lots <= self._bar)
        # In one block each, or thousands of scraps would pin the heap long after they are freed.
        columns = [pa.chunked_array([cells.combine_chunks()]) for cells in grid.columns]
        self._grids.append(replace(grid, columns=columns))

    def drawn(self, notes: list[Note]) -> Opened:
        if not self._first:
            raise InputError("The file has no rows. Export it again with its data.")
        self._thin()
        layout, settled = self._first
        body = replace(
            self._grids[0], unit=layout.body.unit, notes=notes + without_repeats(self._notes)
        )
        return replace(layout, body=body), settled


def _numeric_identifiers(table: Table) -> list[str]:
    kinds = table.kinds.items()
    return [n for n, kind in kinds if kind == "identifier" and table.frame[n].dtype.kind in "if"]


def _counting_columns(opened: Opened, asked: Choices) -> list[str]:
    """One that numbers the rows shows as such only in rows that follow each other."""
    layout, settled = opened
    with progress.listening(lambda _: None):
        return _numeric_identifiers(read_laid_out(_only(layout, layout.names), asked, settled, []))
