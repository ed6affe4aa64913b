"""Estimates how wide text is in Arial, or in a font with the same metrics, and wraps it."""

import re
import unicodedata
from functools import lru_cache

# The widths of the printable ASCII characters from the space on, in hundredths of the font size.
_REGULAR = (
    "28 28 36 56 56 89 67 19 33 33 39 58 28 33 28 28 56 56 56 56 56 56 56 56 56 56 28 28 58 58 58 "
    "56 102 67 67 72 72 67 61 78 72 28 50 67 56 83 72 78 67 78 72 67 61 72 67 94 67 67 61 28 28 28 "
    "47 56 33 56 56 50 56 56 28 56 56 22 22 50 22 83 56 56 56 56 33 50 28 56 50 72 50 50 50 33 26 "
    "33 58"
)
_BOLD = (
    "28 33 47 56 56 89 72 24 33 33 39 58 28 33 28 28 56 56 56 56 56 56 56 56 56 56 33 33 58 58 58 "
    "61 98 72 72 72 72 67 61 78 72 28 56 72 61 83 72 78 67 78 72 67 61 72 67 94 67 67 61 33 28 33 "
    "58 56 33 56 61 56 61 56 33 61 61 28 28 56 28 89 61 61 61 61 39 56 33 61 56 78 56 56 50 39 28 "
    "39 58"
)
_ASCII_WIDTHS = {False: list(map(int, _REGULAR.split())), True: list(map(int, _BOLD.split()))}
_SIGN_WIDTHS = {"≤": 55, "≥": 55, "−": 58, "×": 58, "°": 40, "·": 28, "’": 28, "“": 45, "”": 45}
# A line may break after a space or an underscore, but a sign stays with its number.
_BREAKS = re.compile(r"(?<=[^≤≥>] )|(?<=_)")


@lru_cache(maxsize=4096)
def _letter_width(letter: str, bold: bool) -> int:
    """Return a character's width. That of one outside the tables is on the generous side."""
    base = unicodedata.normalize("NFD", letter)[0]
    if " " <= base <= "~":
        return _ASCII_WIDTHS[bold][ord(base) - ord(" ")]
    if letter in _SIGN_WIDTHS:
        return _SIGN_WIDTHS[letter]
    if unicodedata.category(letter) in ("Mn", "Cf"):
        return 0
    is_wide = unicodedata.east_asian_width(letter) in "WF" or not letter.isalpha()
    return 105 if is_wide else 85 if letter.isupper() else 68


def text_width(text: str, size: float, bold: bool = False) -> float:
    """Return the width of a line of text, in the same unit as its font `size`."""
    return sum(_letter_width(letter, bold) for letter in text) * size / 100


def wrapped(text: str, room: float, size: float, bold: bool = False) -> list[str]:
    """Break text into lines no wider than `room`. Only a word wider than that is itself broken."""
    lines = [""]
    width = 0.0
    for word in _BREAKS.split(text):
        for part in word if text_width(word.rstrip(), size, bold) > room else [word]:
            if lines[-1] and width + text_width(part.rstrip(), size, bold) > room:
                lines.append("")
                width = 0
            lines[-1] += part
            width += text_width(part, size, bold)
    return [line.strip() for line in lines]
