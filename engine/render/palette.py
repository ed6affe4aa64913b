"""Colours that read on both light and dark backgrounds."""

import numpy as np
from plotly.colors import hex_to_rgb

ACCENT = "#1b9484"
SECOND_ACCENT = "#9468d6"
NEUTRAL = "#8792a2"

# Begins with hues from Okabe and Ito's palette for colour blindness.
_CLASSES = (
    *("#3b7dd8", "#e8890c", "#12a17b", "#d073ab", "#62bbea", "#cf4a1d", "#c2b11c", "#7a5cd0"),
    *("#8c6440", "#7c8896", "#8fc452", "#b5305f", "#17747f", "#f2a08c", "#b3a4ee", "#5f7a1e"),
    *("#5fd3c0", "#a43cae", "#cfc08e", "#44529e"),
)
_RAMP_STOPS = np.array(
    [hex_to_rgb(stop) for stop in ("#6658c4", "#3888c4", "#22a795", "#86bd48", "#eab020")]
)


def class_colors(count: int) -> list[str]:
    return [_CLASSES[label % len(_CLASSES)] for label in range(count)]


def ramp(shades: int = 32) -> list[str]:
    """From low values to high, rising in lightness."""
    places, stops = np.linspace(0, 1, shades), np.linspace(0, 1, len(_RAMP_STOPS))
    channels = np.transpose([np.interp(places, stops, channel) for channel in _RAMP_STOPS.T])
    return ["#" + bytes(rgb.round().astype(np.uint8)).hex() for rgb in channels]
