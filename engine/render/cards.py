"""Writes the card of each node of a tree, and chooses the cards' colours and their legend."""

import re
from dataclasses import dataclass, replace

import numpy as np

from engine.data.reading.labels import natural_key
from engine.models.threshold import Threshold
from engine.native.arrays import Floats
from engine.render import palette
from engine.render.view_types import Card, Legend
from engine.render.wording import digits_for, isolated, number, percent

# A node with a smaller share of the rows does not stretch the colour scale.
_SMALLEST_SHARE_ON_SCALE = 0.005


@dataclass(frozen=True)
class Cards:
    """The card of each node of a tree, with the colours that the cards index and their legend."""

    faces: list[Card]
    colors: list[str]
    legend: Legend
    subject: str  # what the tree predicts or adds to
    title_first: bool = False
    class_view: "Cards | None" = None  # can be chosen in place of cards that show a rate


@dataclass(frozen=True)
class ColorScale:
    """The values at the two ends and at the middle of a diverging colour ramp."""

    low: float
    average: float
    high: float

    @classmethod
    def of_nodes(cls, values: Floats, rows: Floats, bounds: tuple[float, float]) -> "ColorScale":
        """Return the scale around the root's value that just reaches the most extreme node.

        It reaches equally far to both sides, but not past the `bounds`. Tiny nodes are ignored.
        """
        average = float(values[0])
        distances = np.abs(values - average)
        reach = distances[rows >= _SMALLEST_SHARE_ON_SCALE * rows[0]].max() or distances.max()
        low, high = np.clip([average - reach, average + reach], *bounds).tolist()
        return cls(min(low, average), average, max(high, average))

    def shades(self, values: Floats, count: int) -> list[int]:
        """Return the index of each value's colour, in a ramp of `count` colours."""
        offsets = values - self.average
        reaches = np.where(offsets > 0, self.high - self.average, self.average - self.low)
        places = np.divide(offsets, reaches, out=np.sign(offsets), where=reaches > 0).clip(-1, 1)
        return ((places + 1) / 2 * (count - 1)).round().astype(np.int64).tolist()


def class_cards(
    shares: Floats,
    classes: tuple[str, ...],
    target: str,
    positive: int = 1,
    threshold: Threshold | None = None,
) -> Cards:
    """Return cards that show each node's predicted class, with a bar of its shares of them all."""
    cards: list[Card] = []
    ends = np.cumsum(shares, axis=1).round(3).tolist()
    for row, row_ends in zip(shares.tolist(), ends, strict=True):
        ranked = sorted(range(len(row)), key=row.__getitem__, reverse=True)
        # A threshold can make the less probable of two classes the predicted one.
        if threshold and (row[threshold.label] >= threshold.cutoff) != (
            ranked[0] == threshold.label
        ):
            ranked.reverse()
        pieces = zip([0, *row_ends], row_ends, range(len(row)), strict=False)
        listed = ", ".join(
            f"{percent(row[k])} {isolated(classes[k])}" for k in ranked[:5] if row[k]
        )
        cards.append(
            {
                "title": classes[ranked[0]],
                "figure": percent(row[ranked[0]]),
                "color": ranked[0],
                "bar": [piece for piece in pieces if piece[1] > piece[0]],
                "detail": f"{listed}. Predicts “{isolated(classes[ranked[0]])}”",
            }
        )
    colors = palette.class_colors(len(classes), positive)
    keys = sorted(zip(classes, colors, strict=True), key=lambda key: natural_key(key[0]))
    return Cards(cards, colors, {"keys": keys}, target)


def rate_cards(by_class: Cards, rates: Floats, name: str, scale: ColorScale, title: str) -> Cards:
    """Return cards that show the rate of the class `name`, coloured by it around the average.

    The cards `by_class` remain as a choice of view, and `title` heads the legend.
    """
    rarity = min(scale.average, 1 - scale.average)
    decimals = 0 if rarity >= 0.05 or not rarity else 1 if rarity >= 0.005 else 2
    colors = palette.diverging_tints()
    shades = scale.shades(rates, len(colors))
    cards: list[Card] = [
        {**card, "title": name, "figure": percent(rate, decimals), "color": shade, "bar": []}
        for card, rate, shade in zip(by_class.faces, rates.tolist(), shades, strict=True)
    ]
    texts = [percent(value, decimals) for value in (scale.low, scale.average, scale.high)]
    legend = _ramp_legend(colors, title, texts, rates, scale)
    return replace(by_class, faces=cards, colors=colors, legend=legend, class_view=by_class)


def rate_title(name: str, is_weighted: bool = False) -> str:
    """Return the title of the legend of a class's rate."""
    return f"{'Weighted share' if is_weighted else 'Share'} of “{isolated(name)}” in training rows"


def mean_cards(
    means: Floats, target: str, scale: ColorScale, title: str, statistic: str = "mean"
) -> Cards:
    """Return cards that show each node's mean or other statistic, coloured around the root's."""
    colors = palette.diverging_tints()
    digits = digits_for(np.array([scale.low, scale.high]))
    short_name = re.sub(r"(.+)% quantile", r"P\1", statistic)  # the legend spells it out
    cards: list[Card] = [
        {
            "title": short_name,
            "figure": number(mean, digits),
            "color": shade,
            "bar": [],
            "detail": f"Predicts {number(mean, digits + 2)}",
        }
        for mean, shade in zip(means.tolist(), scale.shades(means, len(colors)), strict=True)
    ]
    texts = [number(value, digits) for value in (scale.low, scale.average, scale.high)]
    legend = _ramp_legend(colors, title, texts, means, scale)
    if statistic not in ("mean", "rate"):
        legend["middle"] = f"all rows {texts[1]}"
    return Cards(cards, colors, legend, target, title_first=True)


def _ramp_legend(
    colors: list[str], title: str, texts: list[str], values: Floats, scale: ColorScale
) -> Legend:
    """Return the legend of a scale, whose three values are written as `texts`."""
    low, average, high = texts
    slack = 1e-9 * (scale.high - scale.low)
    ends = (
        f"≤ {low}" if values.min() < scale.low - slack else low,
        f"≥ {high}" if values.max() > scale.high + slack else high,
    )
    return {"title": title, "ramp": colors[::4], "ends": ends, "middle": f"average {average}"}


def step_cards(steps: Floats, largest: float, adds_to: str, colors: list[str]) -> Cards:
    """Return cards for a boosted tree, each of whose leaves adds a step to a score.

    The bar runs from its middle to the left or right, and reaches its end for a step of size
    `largest`. The two `colors` are for negative and positive steps.
    """
    cards: list[Card] = []
    for step in steps.tolist():
        if abs(step) < 1e-9 * largest:
            figure, color = "0", 2
        elif step > 0:
            figure, color = f"+{number(step, 2)}", 1
        else:
            figure, color = number(step, 2), 0
        tip = round(0.5 + 0.5 * min(max(step / largest, -1), 1), 3)
        cards.append(
            {
                "title": "adds",
                "figure": figure,
                "color": color,
                "bar": [(min(tip, 0.495), max(tip, 0.505), color)],
                "detail": f"As a leaf it adds {figure} to {adds_to}",
            }
        )
    keys = [("lowers", colors[0]), ("raises", colors[1])]
    legend: Legend = {"keys": keys, "note": adds_to}
    return Cards(cards, [*colors, palette.NEUTRAL], legend, adds_to, title_first=True)
