"""Notes, in which the reader tells the user what it skipped, converted or had to guess."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Note:
    """One remark about a file, or about one of its columns."""

    text: str
    column: str | None = None
    is_warning: bool = False  # the reader had to guess, and the user should check
    sentinel: str | None = None  # a value that the user may want to mark as missing


def isolated(text: str) -> str:
    """Isolate right-to-left text, so that it does not reorder the words and numbers around it."""
    if text.isascii() or not any(unicodedata.bidirectional(c) in ("R", "AL") for c in text):
        return text
    return f"\u2068{text}\u2069"


def shortened(text: str, longest: int) -> str:
    """Cut text to at most `longest` characters, ending in an ellipsis if it was cut."""
    return text if len(text) <= longest else text[: longest - 1] + "…"


def quote(text: str, longest: int = 40) -> str:
    """Put a user's name or value in quotation marks, shortened to `longest` characters."""
    return f"“{isolated(shortened(text, longest))}”"


def list_in_words(items: Sequence[str], most: int = 3) -> str:
    """Join items as in "a, b and c", or "a, b, c and 4 more" if there are too many."""
    if len(items) > most + 1:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def absent_code_notes(absent: Sequence[str]) -> list[Note]:
    """Say that these values, which are to be read as missing, are in no cell of a column."""
    return [Note(f"no cell holds {examples(absent)}, so that marks nothing.")] if absent else []


def examples(values: Iterable[str]) -> str:
    """Quote a few of the values, and count the rest."""
    return list_in_words([quote(value) for value in values])


def sentences(notes: Iterable[Note], most_names: int = 10**6) -> list[str]:
    """Write notes as sentences. The same remark about several columns becomes one sentence."""
    grouped: dict[str, list[str]] = {}
    for note in notes:
        grouped.setdefault(note.text, []).extend(
            [f"“{isolated(note.column)}”"] if note.column else []
        )
    return [
        f"{list_in_words(names, most_names)}: {text}" if names else text
        for text, names in grouped.items()
    ]


def without_repeats(notes: Iterable[Note]) -> list[Note]:
    """Keep the first of each group of notes that differ only in their values or line numbers.

    A table that is read in pieces would otherwise repeat a remark for every piece.
    """
    alike: dict[tuple[str | None, str], dict[Note, None]] = {}
    for note in notes:
        gist = re.sub(r"“.*?”|[\d,]+|s\b| and | more|\ba\b|\s", "", note.text)
        alike.setdefault((note.column, note.sentinel or gist), {})[note] = None
    return [
        replace(first, text=f"{first.text} Later rows have more such.") if others else first
        for first, *others in alike.values()
    ]
