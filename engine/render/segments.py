"""Shows a tree's leaves as segments: each with its rule, its held-out rate and its gains."""

import math
from functools import partial

from engine.evaluation.rates import Rate
from engine.inspection.segments import Conjunction, Segment, Segmentation, SegmentVerdict
from engine.inspection.surrogate_tree import SurrogateTree
from engine.problem.problem import Problem
from engine.render import palette
from engine.render.intervals import IntervalScale, interval_table, tick_text
from engine.render.phrasing import LONGEST_TOOLTIP, Phrasing
from engine.render.problem_text import scope_notes
from engine.render.view_types import IntervalRow, IntervalView
from engine.render.wording import count_text, counted, number, percent, quoted, shortened

MAX_SEGMENTS_LISTED = 200
_MAX_CHIP_LENGTH = 70
# The interval of a mean over this few rows is so wide that it would squash all the others.
_FEW_ROWS = 20
VERDICT_MEANINGS: dict[SegmentVerdict, str] = {
    "confirmed": "It is clearly above average on held-out rows too.",
    "confirmed low": "It is clearly below average on held-out rows too.",
    "about average": "It is close to the average on held-out rows.",
    "unclear": "The held-out rows are too few to show that it differs from the average.",
    "not confirmed": "Its rate on held-out rows is clearly different from that in training.",
    "too few rows": "Fewer than five held-out rows fall in it.",
}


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
    return " * If this value is missing, similar columns decide." if has_star else ""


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
    return (
        f" This model is not one tree, so these are the segments of a small tree that {fidelity}."
    )


def lift_text(value: float, average: float) -> str:
    """Write a value as a multiple of the average, unless a negative sign makes that meaningless."""
    return f"{value / average:.1f}×" if average > 0 and value >= 0 else "–"


def segments_view(
    surrogate: SurrogateTree, segments: Segmentation, phrasing: Phrasing
) -> IntervalView:
    """Return the gains table: every segment, or the largest ones if there are very many."""
    problem = surrogate.fit.problem
    listed = segments.listed
    if len(listed) > MAX_SEGMENTS_LISTED:
        fewest_rows = sorted(segment.training.rows for segment in listed)[-MAX_SEGMENTS_LISTED]
        listed = [one for one in listed if one.training.rows >= fewest_rows][:MAX_SEGMENTS_LISTED]
    values = [segments.held_out.value]
    for rate in (segment.held_out for segment in listed):
        fits_axis = problem.classes or rate.rows > _FEW_ROWS
        values += [rate.low, rate.high] if fits_axis else [rate.value]
    scale = IntervalScale(values, partial(tick_text, is_share=bool(problem.classes)), 3)
    so_far = _shares_so_far(segments)
    rows = [
        _segment_row(problem, segments, segment, phrasing, scale, so_far[segment.number])
        for segment in listed
    ]

    average = _rate_text(problem, segments.held_out.value)
    note = (
        "Segments are ranked in training and measured on held-out rows. Lines are 95% intervals, "
        f"and the dashed one is the average, {average}."
    )
    note += surrogate_footnote(rows) + "".join(f" {sentence}" for sentence in scope_notes(problem))
    if len(listed) < len(segments.listed):
        note += f" These are the {len(listed)} largest of {len(segments.listed):,}."
    note += fidelity_note(surrogate)
    subject = quoted(problem.classes[segments.label], 12) if problem.classes else "Mean"
    total = f"{subject} so far" if problem.classes else "Total so far"
    headings = "Segment", subject, "Lift", "Rows", "Rows so far", total, "Held-out check"
    return interval_table(headings, rows, scale.axis(segments.held_out.value), note, wordy=True)


def _shares_so_far(segments: Segmentation) -> dict[int, tuple[str, str]]:
    """Return, by segment number, the held-out shares of the rows and of the total down to it."""
    weight = total = 0.0
    shares = {}
    for segment in segments.listed:
        weight += segment.held_out.weight
        total += segment.held_out.total
        shares[segment.number] = (
            _share_text(weight, segments.held_out.weight),
            _share_text(total, segments.held_out.total) if segments.has_shares else "–",
        )
    return shares


def _share_text(part: float, whole: float) -> str:
    return percent(min(part / whole, 1.0)) if whole > 0 else "–"


def segments_finding(problem: Problem, segments: Segmentation) -> tuple[str, str]:
    """Return a title and a sentence on what the best segments hold, among the held-out rows."""
    if len(segments.listed) == 1:
        return "The tree has one segment: all the rows", "Let it grow, or prune it less."
    if not (best := segments.above_average):
        return "No segment is reliably above average", "Their differences may be chance."
    overall = segments.held_out
    weight = sum(segment.held_out.weight for segment in best)
    total = sum(segment.held_out.total for segment in best)
    subject = f"The best {len(best):,} segments hold" if best[1:] else "The best segment holds"
    title = f"{subject} {_share_text(weight, overall.weight)} of the rows"
    rate = _rate_text(problem, total / weight if weight else math.nan)
    average = _rate_text(problem, overall.value)
    if problem.classes:
        name = quoted(problem.classes[segments.label], 16)
        whole, result = f"the {name} cases", f"{rate} of them are {name}"
    else:
        whole, result = "the total", f"their mean {quoted(problem.target_name, 20)} is {rate}"
    if segments.has_shares:
        title += f" and {_share_text(total, overall.total)} of {whole}"
    return title, f"On held-out rows, {result}, against {average} overall."


def _segment_row(
    problem: Problem,
    segments: Segmentation,
    segment: Segment,
    phrasing: Phrasing,
    scale: IntervalScale,
    shares_so_far: tuple[str, str],
) -> IntervalRow:
    """Return one segment's row. Its figures are held out, and a tooltip adds training's."""
    rate = segment.held_out
    label = (
        f"Held out: {_interval_text(problem, rate)}. In training: "
        f"{_interval_text(problem, segment.training)} of {counted(segment.training.rows, 'row')}."
    )
    return {
        "name": "",
        "badge": str(segment.number),
        "node": segment.node,
        "chips": rule_chips(segment.rule, phrasing),
        "estimates": scale.estimate(
            rate.value, rate.low, rate.high, color=palette.NEUTRAL, label=label
        ),
        "cells": [
            _rate_text(problem, rate.value),
            lift_text(rate.value, segments.held_out.value),
            count_text(rate.rows),
            *shares_so_far,
        ],
        "tag": segment.verdict.capitalize(),
        "tagHelp": VERDICT_MEANINGS[segment.verdict],
        "tone": "bad" if segment.verdict == "not confirmed" else "",
        "marked": segments.is_above_average(segment),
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
