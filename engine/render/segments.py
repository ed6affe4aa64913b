"""Shows a tree's leaves as segments: each with its rule, and its training and held-out rates."""

import math
from functools import partial

from engine.evaluation.rates import Rate
from engine.inspection.segments import Conjunction, Segment, Segmentation
from engine.inspection.surrogate_tree import SurrogateTree
from engine.problem.problem import Problem
from engine.render import palette
from engine.render.intervals import IntervalScale, interval_table, tick_text
from engine.render.phrasing import LONGEST_TOOLTIP, Phrasing
from engine.render.problem_text import scope_notes
from engine.render.view_types import Estimate, EstimateStyle, IntervalRow, IntervalView
from engine.render.wording import count_text, number, percent, quoted, shortened

MAX_SEGMENTS_LISTED = 200
_MAX_CHIP_LENGTH = 70
# The interval of a mean over this few rows is so wide that it would squash all the others.
_FEW_ROWS = 20
_PART_STYLES: list[EstimateStyle] = [
    {"label": "training", "color": palette.NEUTRAL, "hollow": True},
    {"label": "held out", "color": palette.ACCENT, "hollow": False},
]


def rule_chips(rule: Conjunction, phrasing: Phrasing) -> list[tuple[str, str]]:
    """Return each condition of a rule in short and in full. A star marks one with surrogates."""
    texts = []
    for condition in rule:
        phrase = phrasing.phrase(condition)
        short = phrase.values_text if condition.surrogate else str(phrase)
        short = shortened(short, _MAX_CHIP_LENGTH)
        if condition.surrogate and phrase.missing_text:
            short += " *"
        texts.append((short, phrasing.path_phrase(condition, True, LONGEST_TOOLTIP)))
    return texts or [("all rows", "all rows")]


def surrogate_footnote(rows: list[IntervalRow]) -> str:
    """Return the footnote that explains the star, to append to a note, if any chip has one."""
    has_star = any(short.endswith(" *") for row in rows for short, _ in row.get("chips", ()))
    return " * Where this is missing, the columns most like it decide." if has_star else ""


def fidelity_note(surrogate: SurrogateTree) -> str:
    """Return a sentence to append on how well a surrogate tree follows its model.

    It is empty if the model is itself the tree.
    """
    if surrogate.fidelity is None:
        return ""
    share = percent(surrogate.fidelity)
    if len(surrogate.fit.problem.classes) > 2:
        fidelity = f"gives the same class for {share} of the held-out rows"
    else:
        fidelity = f"explains {share} of the variation in its predictions"
    return f" This model is not one tree, so a small tree stands in for it, which {fidelity}."


def lift_text(value: float, average: float) -> str:
    """Write a value as a multiple of the average, unless a negative sign makes that meaningless."""
    return f"{value / average:.2f}×" if average > 0 and value >= 0 else "–"


def segments_view(
    surrogate: SurrogateTree, segments: Segmentation, phrasing: Phrasing
) -> IntervalView:
    """Return the table of segments, or of the largest ones if there are very many."""
    problem = surrogate.fit.problem
    listed = segments.listed
    if len(listed) > MAX_SEGMENTS_LISTED:
        fewest_rows = sorted(segment.training.rows for segment in listed)[-MAX_SEGMENTS_LISTED]
        listed = [one for one in listed if one.training.rows >= fewest_rows][:MAX_SEGMENTS_LISTED]
    values = [segments.training.value]
    for segment in listed:
        for rate in (segment.training, segment.held_out):
            fits_axis = problem.classes or rate.rows > _FEW_ROWS
            values += [rate.low, rate.high] if fits_axis else [rate.value]
    scale = IntervalScale(values, partial(tick_text, is_share=bool(problem.classes)), 4)
    rows = [_segment_row(problem, segments, segment, phrasing, scale) for segment in listed]

    training, held_out = (
        _rate_text(problem, rate.value) for rate in (segments.training, segments.held_out)
    )
    note = (
        f"Intervals are 95%. The dashed line is the training average, {training}; held "
        f"out it is {held_out}, and lift is the ratio to each. A segment fails if its "
        "held-out figure moves by much, and beyond chance; or if it stood clearly to one "
        "side of the average and crosses it. Any other that crosses is unclear."
    )
    note += surrogate_footnote(rows) + "".join(f" {sentence}" for sentence in scope_notes(problem))
    if len(listed) < len(segments.listed):
        note += f" These are the {len(listed)} largest of {len(segments.listed):,}."
    note += fidelity_note(surrogate)
    subject = quoted(problem.classes[segments.label], 16) if problem.classes else "Mean"
    headings = "Segment", "Rows", subject, "Lift", "Check"
    axis = scale.axis(segments.training.value)
    return interval_table(headings, rows, axis, note, keys=_PART_STYLES, wordy=True)


def segments_finding(problem: Problem, segments: Segmentation) -> tuple[str, str]:
    """Return a title on the best segment that holds up, and a sentence on how many fail."""
    count = len(segments.listed)
    if count == 1:
        return "The tree has one segment: all the rows", "Let it grow, or prune it less."
    if failed := sum(segment.verdict == "fails" for segment in segments.listed):
        verb = "fails" if failed == 1 else "fail"
        sentence = f"{failed:,} of {count:,} segments {verb} on the held-out rows."
    else:
        sentence = f"None of the {count:,} segments fails on the held-out rows."
    above_average = (
        segment
        for segment in segments.listed
        if segment.verdict == "holds" and segment.training.low > segments.training.value
    )
    if (best := next(above_average, None)) is None:
        return "No segment stands clearly above the average, and holds", sentence
    rate = _rate_text(problem, best.held_out.value)
    average = _rate_text(problem, segments.held_out.value)
    if problem.classes:
        result = f"is {rate} {quoted(problem.classes[segments.label], 14)}"
    else:
        result = f"averages {rate}"
    return f"Held out, segment {best.number} {result} against {average}", sentence


def _segment_row(
    problem: Problem,
    segments: Segmentation,
    segment: Segment,
    phrasing: Phrasing,
    scale: IntervalScale,
) -> IntervalRow:
    """Return one segment's row. Each cell has a line for training and one for held-out rows."""
    rates = segment.training, segment.held_out
    averages = segments.training, segments.held_out
    estimates: list[Estimate] = []
    for rate, style in zip(rates, _PART_STYLES, strict=True):
        style = style | {"label": f"{style['label']}: {_interval_text(problem, rate)}"}
        estimates += scale.estimate(rate.value, rate.low, rate.high, **style)
    lifts = [lift_text(r.value, a.value) for r, a in zip(rates, averages, strict=True)]
    return {
        "name": str(segment.number),
        "chips": rule_chips(segment.rule, phrasing),
        "estimates": estimates,
        "cells": [
            "\n".join(count_text(rate.rows) for rate in rates),
            "\n".join(_interval_text(problem, rate) for rate in rates),
            "\n".join(lifts),
        ],
        "tag": segment.verdict,
        "tone": "bad" if segment.verdict == "fails" else "",
    }


def _rate_text(problem: Problem, value: float) -> str:
    if math.isnan(value):
        return "–"
    return percent(value) if problem.classes else number(value)


def _interval_text(problem: Problem, rate: Rate) -> str:
    """Write a rate with its interval, such as "62% (55–68%)"."""
    value = _rate_text(problem, rate.value)
    if math.isnan(rate.low):
        return value
    low, high = _rate_text(problem, rate.low), _rate_text(problem, rate.high)
    interval = f"{low.removesuffix('%')}–{high}" if problem.classes else f"{low} to {high}"
    return f"{value} ({interval})"
