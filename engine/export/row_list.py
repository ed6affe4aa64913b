"""Selecting and sorting scored rows: those of the ticked segments, or the best ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.data.reading.notes import examples, quote
from engine.errors import InputError
from engine.export.scored_file import ScoredTable, input_filters
from engine.inspection.chosen_segments import chosen_segments_of
from engine.models.base import Estimator
from engine.models.checks import class_names, positive_index
from engine.models.threshold import threshold_of
from engine.native.arrays import Flags, frozen
from engine.problem.provenance import provenance_of
from engine.problem.task_spec import positive_by_name


@dataclass(frozen=True)
class ListOptions:
    """Which scored rows are kept. With neither choice, all are, in the order of the file."""

    label: int = 0  # the class by whose probability they are sorted
    only_ticked: bool = False
    most_rows: int | None = None

    @property
    def selects_rows(self) -> bool:
        return self.only_ticked or self.most_rows is not None


def listed_rows(pieces: Iterable[ScoredTable], options: ListOptions) -> ScoredTable:
    """Gather the rows to keep from the pieces of a file. Equal scores stay in the file's order.

    Rows that the model's filters exclude are never selected, and neither are empty rows.
    """
    kept: list[ScoredTable] = []
    passed = 0
    for piece in pieces:
        if options.selects_rows:
            numbers = np.arange(len(piece.outputs)) + passed + 1
            passed += len(numbers)
            piece = replace(piece, row_numbers=numbers)
            piece = piece.only(np.flatnonzero(_is_wanted(piece, options)))
        kept.append(piece)
        if options.most_rows is not None:  # only so many rows are ever held
            kept = [_best(joined(kept), options)]
    return _best(joined(kept), options) if options.selects_rows else joined(kept)


def label_for(model: Estimator, positive: str | None = None) -> int:
    """Return the class by which a saved model's rows are ranked: the one named, or its own."""
    if positive is not None:
        return positive_index(model, positive)
    classes = class_names(model)
    if chosen := chosen_segments_of(model):
        return chosen.label
    if threshold := threshold_of(model):
        return threshold.label
    if (provenance := provenance_of(model)) and provenance.task_spec.positive in classes:
        return classes.index(provenance.task_spec.positive or "")
    if (said := positive_by_name(classes)) is not None:
        return said
    if classes:
        raise InputError(f"Say with --positive which class to rank by: {examples(classes)}.")
    return 0


def require_ticks(model: Estimator, label: int) -> frozenset[int]:
    """Return the model's ticked segments, or raise `InputError` if it has none for this class."""
    if not (chosen := chosen_segments_of(model)):
        raise InputError(
            "This model has no ticked segments. Tick them on the app’s Apply page, and save the "
            "model there."
        )
    if chosen.label != label:
        name = quote(class_names(model)[chosen.label])
        raise InputError(f"The model’s segments were ticked for {name}, and not for this class.")
    return chosen.ticked


def joined(pieces: Sequence[ScoredTable]) -> ScoredTable:
    """Return the rows of all these pieces as one table."""
    first, *others = pieces
    if not others:
        return first
    for piece in others:
        piece.require_columns_of(first)
    numbers = [piece.row_numbers for piece in pieces if piece.row_numbers is not None]
    frame, typed, written = (
        pd.concat(parts, ignore_index=True)
        for parts in zip(
            *((one.table.frame, one.typed, one.written) for one in pieces), strict=True
        )
    )
    return ScoredTable(
        first.model,
        replace(first.table, frame=frame),
        typed,
        written,
        frozen(np.concatenate([piece.features for piece in pieces])),
        np.concatenate([piece.outputs for piece in pieces]),
        np.concatenate(numbers) if numbers else None,
    )


def _best(scored: ScoredTable, options: ListOptions) -> ScoredTable:
    order = np.argsort(-scored.outputs[:, options.label], kind="stable")
    return scored.only(order[: options.most_rows])


def _is_wanted(scored: ScoredTable, options: ListOptions) -> Flags:
    frame = scored.table.frame
    is_wanted = scored.written.notna().any(axis=1).to_numpy(copy=True)
    filters = input_filters(scored.model)
    if absent := [one.column for one in filters if one.column not in frame]:
        raise InputError(f"The model covers only some rows. To pick them, add {examples(absent)}.")
    is_wanted &= ~scored.is_outside_filters
    if options.only_ticked:
        ticked = require_ticks(scored.model, options.label)
        assert scored.segments is not None
        is_wanted &= np.isin(scored.segments, list(ticked))
    return is_wanted
