"""The colours of all views, chosen to read on both light and dark backgrounds."""

from collections.abc import Sequence

import numpy as np

ACCENT = "#1b9484"
SECOND_ACCENT = "#9468d6"
NEUTRAL = "#8792a2"

# The first hues come from Okabe and Ito's palette for colour blindness.
_CLASSES = (
    *("#3b7dd8", "#e8890c", "#12a17b", "#d073ab", "#62bbea", "#cf4a1d", "#c2b11c", "#7a5cd0"),
    *("#8c6440", "#7c8896", "#8fc452", "#b5305f", "#17747f", "#f2a08c", "#b3a4ee", "#5f7a1e"),
    *("#5fd3c0", "#a43cae", "#cfc08e", "#44529e"),
)
_RAMP_STOPS = ("#6658c4", "#3888c4", "#22a795", "#86bd48", "#eab020")
_AVERAGE_GREY = "#a3aab4"
_TINTS_A_SIDE = 16
# The opacity of the last blue and the last orange. Blue is darker, and would hide dark text.
_STRONGEST_TINTS = (0.68, 1.0)


def class_colors(count: int, positive: int = 1) -> list[str]:
    """Return a colour for each of `count` classes. After twenty, the colours repeat.

    Of two classes the `positive` one is orange, like a rate above the average.
    """
    colors = [_CLASSES[label % len(_CLASSES)] for label in range(count)]
    return colors[::-1] if count == 2 and positive == 0 else colors


def diverging_tints() -> list[str]:
    """Return the fills of cards from far below the average (blue) to far above it (orange).

    They fade to transparent in the middle, so that text stays readable on them in either theme.
    """
    strengths = np.linspace(-1, 1, 2 * _TINTS_A_SIDE + 1).tolist()
    return [
        f"{_CLASSES[one > 0]}{round(255 * abs(one) * _STRONGEST_TINTS[one > 0]):02x}"
        for one in strengths
    ]


def diverging_ramp(middle: float, shades: int = 32) -> list[str]:
    """Return opaque colours from blue to orange, which are grey at `middle`, from 0 to 1."""
    places = [0, min(max(middle, 0.02), 0.98), 1]
    return _interpolated((_CLASSES[0], _AVERAGE_GREY, _CLASSES[1]), places, shades)


def on_white(color: str, opacity: float = 1) -> str:
    """Return the opaque colour that a tint has on a white ground."""
    red, green, blue, alpha = bytes.fromhex(color[1:].ljust(8, "f"))
    share = opacity * alpha / 255
    return "#" + bytes(round(255 + (part - 255) * share) for part in (red, green, blue)).hex()


def ramp(shades: int = 32) -> list[str]:
    """Return the colours of a numeric scale from low to high, rising in lightness."""
    return _interpolated(_RAMP_STOPS, np.linspace(0, 1, len(_RAMP_STOPS)).tolist(), shades)


def _interpolated(stops: Sequence[str], places: Sequence[float], shades: int) -> list[str]:
    """Return evenly spaced colours along a gradient whose `stops` lie at `places`."""
    channels = np.array([list(bytes.fromhex(color[1:])) for color in stops]).T
    colors = np.transpose([np.interp(np.linspace(0, 1, shades), places, one) for one in channels])
    return ["#" + bytes(rgb.round().astype(np.uint8)).hex() for rgb in colors]
