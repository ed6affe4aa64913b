"""What the reader tells the user."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    text: str
    column: str | None = None
    is_doubt: bool = False  # the reader had to guess, and the user should check
    sentinel: str | None = None  # a value that the user may want to mark as missing


def quote(value: str) -> str:
    return f"“{value if len(value) <= 40 else value[:39] + '…'}”"


def some_of(items: Sequence[str], most: int = 3) -> str:
    if len(items) > most + 1:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def examples(values: Iterable[str]) -> str:
    return some_of([quote(value) for value in values])


def sentences(notes: Iterable[Note], most_names: int = 10**6) -> list[str]:
    """The same remark about several columns becomes one sentence."""
    grouped: dict[str, list[str]] = {}
    for note in notes:
        grouped.setdefault(note.text, []).extend([f"“{note.column}”"] if note.column else [])
    return [
        f"{some_of(names, most_names)}: {text}" if names else text
        for text, names in grouped.items()
    ]
