"""Scoring a new file, read as the training file was, and writing it back with the predictions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine import memory, progress
from engine.analysis.segments import segment_numbers
from engine.data.encoding import label_of
from engine.data.reading.choices import Choices
from engine.data.reading.large import naming, pieces_in
from engine.data.reading.layout import Layout
from engine.data.reading.notes import Note, examples, firsts_of, quote, sentences
from engine.data.reading.table import Table, open_whole, read_with_cells
from engine.errors import InputError
from engine.export.inputs import free_name
from engine.export.spreadsheet import csv_bytes
from engine.models.base import Estimator
from engine.models.imported import Imported
from engine.models.single_tree import SingleTree
from engine.native.arrays import Floats
from engine.render.wording import cell_text, counted
from engine.tree.routing import leaves_of

_USUAL_SHARE_BEYOND = 0.25


@dataclass(frozen=True, eq=False)
class Scored:
    model: Any
    table: Table
    written: pd.DataFrame  # every cell as the file has it
    features: Floats
    outputs: Floats

    @property
    def notes(self) -> list[str]:
        findings = Findings(self.model)
        findings.add(self)
        return findings.notes

    def added(self, segmenter: SingleTree | None = None) -> pd.DataFrame:
        """Segments are the leaves of `segmenter`, or of the model if it is a single tree."""
        model, columns = self.model, dict[str, Any](prediction=self.outputs[:, 0])
        if hasattr(model, "classes_"):
            labels = np.array(list(map(label_of, model.classes_)), object)
            columns["prediction"] = labels[model.decide(self.outputs)]
            columns |= {
                f"probability_{n}": own for n, own in zip(labels, self.outputs.T, strict=True)
            }
        if isinstance(segmenter := segmenter or model, SingleTree):
            tree = segmenter.tree_
            columns["segment"] = segment_numbers(tree)[leaves_of(tree, self.features)]
        taken = list(self.written)
        for name in columns:
            taken.append(free_name(name, taken))
        return pd.DataFrame(dict(zip(taken[-len(columns) :], columns.values(), strict=True)))

    def csv(self, segmenter: SingleTree | None = None, after: "Scored | None" = None) -> bytes:
        """With the file's own separator and decimal mark, so that it opens as the file did.

        Rows that come `after` a first piece take its form, and have no header.
        """
        first = after or self
        if differing := sorted(set(self.written) ^ set(first.written)):
            raise InputError(f"The folder’s files differ in their columns: {examples(differing)}.")
        choices = first.table.choices
        separator = choices.separator if choices.separator in (";", "\t", "|") else ","
        marks = [own.decimal for own in choices.columns.values()]
        decimal = "," if "," in marks and separator != "," else "."
        frame = pd.concat([self.written[list(first.written)], self.added(segmenter)], axis=1)
        return csv_bytes(frame, separator, decimal, has_header=not after)


class Findings:
    """Unseen levels, new gaps and values out of range, counted over the pieces of a file."""

    def __init__(self, model: Any) -> None:
        self._model, self._columns = model, model.schema_.columns
        self._unseen = [Counter[str]() for _ in self._columns]
        self._gaps, self._beyond = np.zeros((2, len(self._columns)), np.int64)
        self.rows, self.remarks = 0, list[Note]()

    def add(self, scored: Scored) -> None:
        inputs = self._model.in_order(scored.table.frame)
        for at, column in enumerate(self._columns):
            values, encoded = inputs.iloc[:, at], scored.features[:, at]
            is_gap = values.isna().to_numpy()
            unseen = values[np.isnan(encoded) & ~is_gap].value_counts()
            self._unseen[at].update({label_of(level): n for level, n in unseen.items() if n})
            self._gaps[at] += is_gap.sum()
            if column.span and not column.has_levels:
                self._beyond[at] += ((encoded < column.span[0]) | (encoded > column.span[1])).sum()
        remarks = scored.table.remarks
        own = [n for n in remarks if not n.column or (n.is_doubt and n.column in inputs)]
        self.rows += len(inputs)
        self.remarks += own

    @property
    def notes(self) -> list[str]:
        """Those, and then the reader's own."""
        found = []
        for column, unseen, gaps, beyond in zip(
            self._columns, self._unseen, self._gaps, self._beyond, strict=True
        ):
            name = quote(column.name)
            if unseen:
                levels = examples(level for level, _ in unseen.most_common())
                rows = counted(unseen.total(), "row has a level", "rows have levels")
                found.append(
                    f"{name}: {rows} that training never saw, treated as missing: {levels}."
                )
            # A column without a range is an imported model's, whose file says nothing of training.
            if gaps and column.span and not column.has_gaps:
                rows = counted(gaps, "row has a gap", "rows have gaps")
                found.append(f"{name}: {rows}, where training had none.")
            # Many such values suggest another unit, such as 57 for 57%.
            if beyond > _USUAL_SHARE_BEYOND * self.rows:
                low, high = (cell_text(column, end) for end in column.span)
                advice = " Check the unit." * (column.scale == "number")
                rows = counted(beyond, "row lies", "rows lie")
                found.append(f"{name}: {rows} outside the training range, {low} to {high}.{advice}")
        return found + sentences(firsts_of(self.remarks), most_names=4)


def score_file(model: Estimator, source: Any) -> Scored:
    return _scored(model, *open_whole(source, model._reading_choices())[:2])


def scored_pieces(model: Estimator, path: Path, findings: Findings) -> Iterator[Scored]:
    """Of a file or a folder of any size."""
    asked = model._reading_choices()
    for piece in pieces_in(path, asked, findings.remarks):
        with naming(piece.path, path.is_dir()):
            for opened in piece.layouts(asked):
                with progress.listening(lambda _: None):
                    findings.add(scored := _scored(model, *opened))
                yield scored
    if not findings.rows:
        raise InputError("The file has no rows. Export it again with its data.")


def _scored(model: Estimator, layout: Layout, settled: Choices) -> Scored:
    schema, (table, written) = (
        model.schema_,
        read_with_cells(layout, model._reading_choices(), settled),
    )
    names = [column.name for column in schema.columns]
    absent = [name for name in names if name not in table.kinds]
    if absent and schema.named and not isinstance(model, Imported):
        needs = f"The model needs {'it' if len(absent) == 1 else 'them'}."
        raise InputError(f"{table.lacking(*absent, beside=names)} {needs}")
    rows, outputs = len(table.frame), getattr(model, "n_classes_", 1)
    encoding = memory.for_cells(rows, len(names), 3 * memory.FLOAT_BYTES)
    memory.require(encoding, memory.for_outputs(rows, outputs, copies=4))
    features = model.encode(table.frame, warn=False)
    return Scored(model, table, written, features, model.outputs(features))
