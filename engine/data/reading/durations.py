"""Parsing a column of durations. This is done only for a model that was fitted on durations."""

from collections import Counter

import numpy as np

from engine.data.cells.durations import read_duration
from engine.data.reading.grid import Cells, coded
from engine.data.reading.numbers import Parsed


def parse_durations(cells: Cells) -> Parsed:
    """Parse each distinct cell as a duration. Those that cannot be read become NaT."""
    texts, codes, counts = coded(cells)
    durations = list(map(read_duration, texts))
    found = zip(texts, counts, durations, strict=True)
    unread = Counter({text: count for text, count, duration in found if duration is None})
    return Parsed(np.array([*durations, None], "timedelta64[us]")[codes], unread)
