"""From what each batch of rows says of itself, to one account of the whole table."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.data.cells.durations import seconds_of_day
from engine.data.reading.notes import Note, quote, without_repeats
from engine.data.schema import Column, Schema
from engine.data.training import Training
from engine.errors import InputError
from engine.native.arrays import Floats, frozen


class Survey(NamedTuple):
    """It holds no rows."""

    schema: Schema
    classes: NDArray[Any] | None
    counts: NDArray[Any]  # rows by class, or in all
    weights: NDArray[Any]  # likewise
    weight_range: tuple[float, float]
    total: tuple[float, float]  # of weight × target, and what rounding left of it
    doubts: Sequence[Note]  # the reader's

    @classmethod
    def of(cls, rows: Training, doubts: Sequence[Note]) -> "Survey":
        codes = (
            rows.target.astype(np.int64)
            if rows.classes is not None
            else np.zeros(len(rows.target), np.int64)
        )
        counts, weights = (
            np.bincount(codes, by, rows.outputs) * 1.0 for by in (None, rows.weights)
        )
        total = math.fsum(products := (rows.target * rows.weights).data)
        ends = rows.weights.min(), rows.weights.max()
        return cls(
            rows.schema,
            rows.classes,
            counts,
            weights,
            ends,
            (total, math.fsum(chain(products, [-total]))),
            doubts,
        )

    @property
    def rows(self) -> int:
        return int(self.counts.sum())


def agreed(surveys: Sequence[Survey]) -> Survey:
    schemas = [survey.schema for survey in surveys]
    if len({tuple(column.name for column in schema.columns) for schema in schemas}) > 1:
        raise InputError("Every partition must have the same columns, in the same order.")
    columns = tuple(map(_column, zip(*(schema.columns for schema in schemas), strict=True)))
    classes, places = None, np.zeros(len(surveys), np.int64)
    if surveys[0].classes is not None:
        labels = np.concatenate([np.asarray(survey.classes) for survey in surveys])
        places, classes = pd.factorize(labels, sort=True)
        if len({isinstance(label, str) for label in classes}) > 1:
            raise InputError("The target mixes numbers and text. Use one or the other.")
    _, _, counts, weights, ends, totals, doubts = zip(*surveys, strict=True)
    counts, weights = (np.bincount(places, np.concatenate(own)) for own in (counts, weights))
    total = math.fsum(chain.from_iterable(totals))
    return Survey(
        replace(schemas[0], columns=columns),
        classes,
        counts,
        weights,
        (np.min(ends), np.max(ends)),
        (total, 0.0),
        without_repeats(chain.from_iterable(doubts)),
    )


def _column(versions: Sequence[Column]) -> Column:
    """A batch in which it is empty cannot tell what it holds."""
    filled, has_missing = (
        [one for one in versions if one.span],
        any(one.has_missing for one in versions),
    )
    if not filled:
        return versions[0]
    first = filled[0]
    if other := next((one.scale for one in filled if one.scale != first.scale), None):
        raise InputError(
            f"Column {quote(first.name)} holds {first.scale} values in some rows and {other} "
            "values in others. Give it one type."
        )
    ends = [end for one in filled for end in one.span or ()]
    column = replace(
        first,
        has_missing=has_missing,
        whole=all(one.whole for one in filled),
        span=(min(ends), max(ends)),
    )
    if all(one.levels == first.levels for one in filled):
        return column
    levels = sorted({level for one in filled for level in one.levels})
    if first.scale == "ordinal":
        if None in map(seconds_of_day, levels):
            raise InputError(
                f"Column {quote(first.name)} is ordered, so every part needs the same levels."
            )
        levels.sort(key=lambda level: seconds_of_day(level) or 0)
    return replace(column, levels=tuple(levels), span=(0.0, len(levels) - 1.0))


def recoded(features: Floats, own: Schema, whole: Schema) -> Floats:
    """With the codes of its own levels changed to those of the whole table."""
    pairs = enumerate(zip(own.columns, whole.columns, strict=True))
    if changed := [
        (at, old, new) for at, (old, new) in pairs if old.span and old.levels != new.levels
    ]:
        features = features.copy()
    for at, old, new in changed:
        codes = np.append(pd.Index(new.levels).get_indexer(old.levels), np.nan)
        features[:, at] = codes[np.nan_to_num(features[:, at], nan=-1).astype(np.int64)]
    return frozen(features)
