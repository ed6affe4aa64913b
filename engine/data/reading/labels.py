"""A column of labels: its gaps, and spellings that mean the same."""

import re
import unicodedata

import pandas as pd
import pyarrow as pa

from engine.data.reading.choices import ColumnChoices
from engine.data.reading.gaps import gap_labels
from engine.data.reading.grid import Cells, coded
from engine.data.reading.notes import Note, examples, quote, some_of

_CLOCK = re.compile(
    r"(\d\d?)(?::([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?|\.([0-5]\d)\.([0-5]\d))(?: ?([apAP])[mM])?"
)


def natural_key(label: str) -> list[tuple[int, str]]:
    """Sorts "level 2" before "level 10"."""
    return [(len(part) * part.isdecimal(), part) for part in re.split(r"(\d+)", label.casefold())]


def seconds_of_day(label: str) -> float | None:
    """For a time such as 9:30, 18.00.00 or 7:05 PM."""
    if not (found := _CLOCK.fullmatch(label)):
        return None
    hour, minute, second = int(found[1]), found[2] or found[4], found[3] or found[5] or 0
    if found[6]:
        hour = hour % 12 + 12 * (found[6] in "pP")
    return 3600 * hour + 60 * int(minute) + float(second)


def _tidy(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).split())


def _meaning(label: str) -> str:
    return unicodedata.normalize("NFKC", _tidy(label)).casefold().removesuffix(".") or label


def read_labels(
    cells: Cells, choices: ColumnChoices
) -> tuple[pd.Series, ColumnChoices, list[Note]]:
    texts, codes, counts = coded(cells)
    missing = tuple(gap_labels(texts)) if choices.missing is None else choices.missing
    # In a column of only AA, Aa and aa, case is all that there is.
    merges = choices.merge and (len(set(map(_meaning, texts))) > 1 or len(texts) < 3)
    key = _meaning if merges else str

    # A known spelling wins; otherwise the commonest, and of those the plainest.
    spellings = {key(level): level for level in reversed(choices.levels)}
    gap_keys = set(map(key, missing)) - (set(spellings) if choices.missing is None else set())
    rows = dict(zip(texts, counts, strict=True))
    for text in sorted(texts, key=lambda text: (-rows[text], len(text.encode()))):
        spellings.setdefault(key(text), _tidy(text) if merges else text)
    labels = [None if key(text) in gap_keys else spellings[key(text)] for text in texts]

    notes = []
    if gaps := [text for text, label in zip(texts, labels, strict=True) if label is None]:
        notes.append(Note(f"{examples(gaps)} read as missing."))
    pairs = zip(texts, labels, strict=True)
    if merged := [
        f"{quote(text)} into {quote(label)}"
        for text, label in pairs
        if label not in (None, text, _tidy(text))
    ]:
        notes.append(
            Note(f"labels that differ only in case or spacing were merged: {some_of(merged)}.")
        )
    found = set(filter(None, labels))
    known = [level for level in dict.fromkeys(choices.levels) if key(level) not in gap_keys]
    levels = known + sorted(found - set(known), key=natural_key)
    ordered = choices.ordered
    if levels and all(seconds_of_day(level) is not None for level in levels):
        levels.sort(key=lambda level: seconds_of_day(level) or 0)
        ordered = ordered is not False
    if labels != texts:
        cells = pa.array(labels, pa.large_string()).take(pa.array(codes, mask=codes < 0))
    values = pd.Series(cells, dtype="str")
    if ordered:
        values = values.astype(pd.CategoricalDtype(levels, ordered=True))
    settled = ColumnChoices("category", missing, None, None, tuple(levels), bool(ordered), merges)
    return values, settled, notes
