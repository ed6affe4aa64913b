"""The colours of all views, chosen to read on both light and dark backgrounds."""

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


def class_colors(count: int) -> list[str]:
    """Return a colour for each of `count` classes. After twenty, the colours repeat."""
    return [_CLASSES[label % len(_CLASSES)] for label in range(count)]


def ramp(shades: int = 32) -> list[str]:
    """Return the colours of a numeric scale from low to high, rising in lightness."""
    stops = np.array([list(bytes.fromhex(color[1:])) for color in _RAMP_STOPS])
    places = np.linspace(0, 1, shades)
    stop_places = np.linspace(0, 1, len(stops))
    colors = np.transpose([np.interp(places, stop_places, channel) for channel in stops.T])
    return ["#" + bytes(rgb.round().astype(np.uint8)).hex() for rgb in colors]
