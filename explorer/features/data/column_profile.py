"""Summary statistics of one column, for the Data page."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine import progress
from engine.native.arrays import all_whole
from explorer.ui.presenters.figures import bin_edges

_BARS = 16


@dataclass(frozen=True)
class ColumnProfile:
    """Holds a column's counts, and the bars of its histogram."""

    missing: int  # the number of missing values
    distinct: int
    commonest: pd.Series  # rows by value, commonest first
    bars: pd.Series  # rows by bin middle, or by level


def profile_column(values: pd.Series) -> ColumnProfile:
    """Count a column's values. Numbers and dates with many values are counted in bins."""
    progress.checkpoint()
    counts = values.value_counts()
    present = values.dropna()
    if isinstance(values.dtype, pd.CategoricalDtype):
        bars = counts.sort_index()[:_BARS]
    elif values.dtype.kind not in "fiuM":
        bars = counts[:_BARS]
    elif len(counts) <= _BARS:
        bars = counts.sort_index()
    else:
        is_date = values.dtype.kind == "M"
        numbers = present.to_numpy(np.int64 if is_date else np.float64).astype(np.float64)
        is_whole = not is_date and all_whole(numbers)
        heights, edges = np.histogram(numbers, bin_edges(numbers, _BARS, is_whole))
        middles = edges[:-1] / 2 + edges[1:] / 2
        bars = pd.Series(heights, middles.astype(values.dtype) if is_date else middles)
    return ColumnProfile(len(values) - len(present), len(counts), counts[:500], bars)
