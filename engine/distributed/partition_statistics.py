"""Statistics of each batch of rows, and how they are merged into those of the whole table.

Every batch is encoded on its own, so its levels and classes may differ from another's. Merging
gives one schema, to which each batch is then recoded.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain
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


class PartitionStatistics(NamedTuple):
    """What a fit must know about some rows, without the rows themselves."""

    schema: Schema
    classes: NDArray[Any] | None
    counts: NDArray[Any]  # the rows of each class; for a numeric target, one total
    weights: NDArray[Any]  # their weight, likewise
    weight_range: tuple[float, float]  # the lowest and highest weight of a row
    # The sum of weight × target, and its rounding error, so that sums of these are exact.
    target_sum: tuple[float, float]
    lowest_target: tuple[float, int]  # with the position of its row
    warnings: Sequence[Note]  # from reading the file

    @classmethod
    def of(cls, rows: Training, warnings: Sequence[Note]) -> "PartitionStatistics":
        """Summarise one batch."""
        if rows.classes is None:
            codes = np.zeros(len(rows.target), np.int64)
        else:
            codes = rows.target.astype(np.int64)
        products = (rows.target * rows.weights).data
        total = math.fsum(products)
        return cls(
            rows.schema,
            rows.classes,
            counts=np.bincount(codes, minlength=rows.outputs) * 1.0,
            weights=np.bincount(codes, rows.weights, rows.outputs),
            weight_range=(rows.weights.min(), rows.weights.max()),
            target_sum=(total, math.fsum(chain(products, [-total]))),
            lowest_target=(float(rows.target.min()), int(rows.target.argmin())),
            warnings=warnings,
        )

    @property
    def rows(self) -> int:
        return int(self.counts.sum())


def merge_statistics(batches: Sequence[PartitionStatistics]) -> PartitionStatistics:
    """Return the statistics of the whole table, or raise an error if its batches disagree."""
    schemas = [batch.schema for batch in batches]
    if len({tuple(column.name for column in schema.columns) for schema in schemas}) > 1:
        raise InputError("Every partition must have the same columns, in the same order.")
    columns = tuple(map(_merge_column, zip(*(schema.columns for schema in schemas), strict=True)))
    # For each entry of the batches' `counts`, laid end to end, its class in the whole table.
    codes, classes = np.zeros(len(batches), np.int64), None
    if batches[0].classes is not None:
        labels = np.concatenate([np.asarray(batch.classes) for batch in batches])
        codes, classes = pd.factorize(labels, sort=True)
        if len({isinstance(label, str) for label in classes}) > 1:
            raise InputError("The target mixes numbers and text. Use one or the other.")
    weight_ranges = [batch.weight_range for batch in batches]
    first_rows = accumulate((batch.rows for batch in batches), initial=0)
    lowest = (batch.lowest_target for batch in batches)
    return PartitionStatistics(
        replace(schemas[0], columns=columns),
        classes,
        counts=np.bincount(codes, np.concatenate([batch.counts for batch in batches])),
        weights=np.bincount(codes, np.concatenate([batch.weights for batch in batches])),
        weight_range=(np.min(weight_ranges), np.max(weight_ranges)),
        target_sum=(math.fsum(part for batch in batches for part in batch.target_sum), 0.0),
        lowest_target=min(
            (value, first + at) for (value, at), first in zip(lowest, first_rows, strict=False)
        ),
        warnings=without_repeats(note for batch in batches for note in batch.warnings),
    )


def _merge_column(versions: Sequence[Column]) -> Column:
    """Merge what each batch says about one column. A batch in which it is empty is ignored."""
    filled = [version for version in versions if version.span]
    if not filled:
        return versions[0]
    first = filled[0]
    if other := next((version.scale for version in filled if version.scale != first.scale), None):
        raise InputError(
            f"Column {quote(first.name)} holds {first.scale} values in some rows and {other} "
            "values in others. Give it one type."
        )
    ends = [end for version in filled for end in version.span or ()]
    column = replace(
        first,
        has_missing=any(version.has_missing for version in versions),
        whole=all(version.whole for version in filled),
        span=(min(ends), max(ends)),
    )
    if all(version.levels == first.levels for version in filled):
        return column
    levels = sorted({level for version in filled for level in version.levels})
    if first.scale == "ordinal":
        # Only times of day have an order that can be told from their names.
        if None in map(seconds_of_day, levels):
            raise InputError(
                f"Column {quote(first.name)} is ordered, so every part needs the same levels."
            )
        levels.sort(key=lambda level: seconds_of_day(level) or 0)
    return replace(column, levels=tuple(levels), span=(0.0, len(levels) - 1.0))


def recode_levels(features: Floats, batch: Schema, table: Schema) -> Floats:
    """Return a batch's features with its level codes changed to those of the whole table."""
    changed = [
        (index, old, new)
        for index, (old, new) in enumerate(zip(batch.columns, table.columns, strict=True))
        if old.span and old.levels != new.levels
    ]
    if changed:
        features = features.copy()
    for index, old, new in changed:
        codes = np.append(pd.Index(new.levels).get_indexer(old.levels), np.nan)
        features[:, index] = codes[np.nan_to_num(features[:, index], nan=-1).astype(np.int64)]
    return frozen(features)
