"""Leaves as segments that a manager can read, and each class as a sum of products."""

import math
from functools import partial

import pandas as pd

from engine.analysis.guide import Guide
from engine.analysis.problem import Problem
from engine.analysis.rates import Rate
from engine.analysis.segments import Product, Segments, sums_of_products
from engine.render import palette, views
from engine.render.data_story import scope
from engine.render.exhibit import standing
from engine.render.phrasing import LONGEST_TOOLTIP, Phrasing
from engine.render.ranges import Scale, ranges, tick_text
from engine.render.scene import Json
from engine.render.wording import count_text, counted, number, percent, quoted, shortened
from engine.tree.conditions import Condition

MOST_LISTED = 200
_LONGEST_CHIP = 70
_LOOKS = {
    "training": {"color": palette.NEUTRAL, "hollow": True},
    "held out": {"color": palette.ACCENT, "hollow": False},
}


def chips(rule: Product, phrasing: Phrasing) -> list[tuple[str, str]]:
    """Each condition in brief, and in full."""
    found = []
    for test in rule:
        phrase = phrasing.phrase(test)
        brief = shortened(phrase.of_values if test.surrogate else str(phrase), _LONGEST_CHIP)
        tooltip = phrasing.path_phrase(test, True, LONGEST_TOOLTIP)
        found.append((f"{brief} *" if test.surrogate and phrase.gaps else brief, tooltip))
    return found or [("all rows", "all rows")]


def star_words(rows: list[Json]) -> str:
    has_star = any(brief.endswith(" *") for row in rows for brief, _ in row.get("chips", ()))
    return " * Where this is missing, the columns most like it decide." * has_star


def guide_words(guide: Guide) -> str:
    """To follow a sentence about the guide's tree."""
    if guide.fidelity is None:
        return ""
    how = "gives the same class for" if len(guide.fit.problem.classes) > 2 else "explains"
    what = "held-out rows" if len(guide.fit.problem.classes) > 2 else "variation in its predictions"
    return (
        f" This model is not one tree, so a small tree stands in for it, which {how} "
        f"{percent(guide.fidelity)} of the {what}."
    )


def _rate_text(problem: Problem, value: float) -> str:
    return "–" if math.isnan(value) else percent(value) if problem.classes else number(value)


def _interval_text(problem: Problem, rate: Rate) -> str:
    ends = [_rate_text(problem, end) for end in (rate.low, rate.high)]
    between = f"{ends[0].removesuffix('%')}–{ends[1]}" if problem.classes else " to ".join(ends)
    return _rate_text(problem, rate.value) + f" ({between})" * (not math.isnan(rate.low))


def lift_text(value: float, usual: float) -> str:
    """A ratio says nothing about a mean that can have either sign."""
    return f"{value / usual:.2f}×" if usual > 0 and value >= 0 else "–"


def segments_view(guide: Guide, found: Segments, phrasing: Phrasing) -> Json:
    problem, listed = guide.fit.problem, found.listed
    if len(listed) > MOST_LISTED:
        least = sorted(one.training.rows for one in listed)[-MOST_LISTED]
        listed = [one for one in listed if one.training.rows >= least][:MOST_LISTED]
    rates = [rate for one in listed for rate in (one.training, one.held_out)]
    ends = [
        end
        for r in rates
        for end in ((r.low, r.high) if r.rows > 20 or problem.classes else (r.value,))
    ]
    scale = Scale(
        [*ends, found.training.value], partial(tick_text, is_share=bool(problem.classes)), 4
    )
    rows = []
    for one in listed:
        pair = one.training, one.held_out
        estimates = [
            mark
            for rate, (part, looks) in zip(pair, _LOOKS.items(), strict=True)
            for mark in scale.estimate(
                rate.value,
                rate.low,
                rate.high,
                **looks,
                words=f"{part}: {_interval_text(problem, rate)}",
            )
        ]
        cells = [
            "\n".join(count_text(rate.rows) for rate in pair),
            "\n".join(_interval_text(problem, rate) for rate in pair),
            "\n".join(
                lift_text(r.value, usual.value)
                for r, usual in zip(pair, (found.training, found.held_out), strict=True)
            ),
        ]
        rows.append(
            {
                "name": str(one.number),
                "chips": chips(one.rule, phrasing),
                "estimates": estimates,
                "cells": cells,
                "tag": one.verdict,
                "tone": "bad" * (one.verdict == "fails"),
            }
        )
    subject = quoted(problem.classes[found.label], 16) if problem.classes else "Mean"
    averages = [_rate_text(problem, rate.value) for rate in (found.training, found.held_out)]
    note = (
        f"Intervals are 95%. The dashed line is the training average, {averages[0]}; held "
        f"out it is {averages[1]}, and lift is the ratio to each. A segment fails if its "
        "held-out figure moves by much, and beyond chance; or if it stood clearly to one "
        "side of the average and crosses it. Any other that crosses is unclear."
        + star_words(rows)
        + "".join(f" {words}" for words in scope(problem))
        + f" These are the {len(listed)} largest of {len(found.listed):,}."
        * (len(listed) < len(found.listed))
        + guide_words(guide)
    )
    keys = [{"words": part, **looks} for part, looks in _LOOKS.items()]
    headings = "Segment", "Rows", subject, "Lift", "Check"
    return ranges(headings, rows, scale.axis(found.training.value), note, keys=keys, wordy=True)


def segments_finding(problem: Problem, found: Segments) -> tuple[str, str]:
    top = next(
        (
            one
            for one in found.listed
            if one.verdict == "holds" and one.training.low > found.training.value
        ),
        None,
    )
    failed, count = sum(one.verdict == "fails" for one in found.listed), len(found.listed)
    checked = (
        f"{failed:,} of {count:,} segments {'fails' if failed == 1 else 'fail'} on the held-out "
        "rows."
    )
    if not failed:
        checked = f"None of the {count:,} segments fails on the held-out rows."
    if count == 1:
        return "The tree has one segment: all the rows", "Let it grow, or prune it less."
    if top is None:
        return (
            "No segment stands clearly above the average, and holds",
            checked,
        )
    rate, usual = (_rate_text(problem, r.value) for r in (top.held_out, found.held_out))
    what = (
        f"is {rate} {quoted(problem.classes[found.label], 14)}"
        if problem.classes
        else f"averages {rate}"
    )
    return f"Held out, segment {top.number} {what} against {usual}", checked


def _in_full(test: Condition, phrasing: Phrasing) -> str:
    """With every level, and with gaps only in a column that has some."""
    values, gaps = phrasing.phrase(test, in_full=True).of_values, phrasing.phrase(test).gaps
    return f"{values}; gaps by surrogate" if gaps and test.surrogate else f"{values} {gaps}".strip()


def segments_table(problem: Problem, found: Segments, phrasing: Phrasing) -> pd.DataFrame:
    """Every segment, for a spreadsheet."""
    rows, figure = [], "rate" if problem.classes else "mean"
    for one in found.listed:
        rule = " AND ".join(f"({_in_full(test, phrasing)})" for test in one.rule) or "all rows"
        row: dict[str, object] = {"segment": one.number, "rule": rule, "check": one.verdict}
        for part, rate, usual in zip(
            _LOOKS, (one.training, one.held_out), (found.training, found.held_out), strict=True
        ):
            lift = rate.value / usual.value if usual.value > 0 else math.nan
            values = {
                "rows": rate.rows,
                figure: rate.value,
                "low": rate.low,
                "high": rate.high,
                "lift": lift,
            }
            row |= {
                f"{part} {name}": f"{value:.6g}" * (not math.isnan(value))
                for name, value in values.items()
            }
        rows.append(row)
    return pd.DataFrame(rows)


def rules_study(guide: Guide, phrasing: Phrasing, scores: list[Json]) -> views.Study:
    problem, model = guide.fit.problem, guide.fit.model
    sums, total = (
        sums_of_products(model.tree_, model.decide(model.tree_.value)),
        model.tree_.nodes["rows"][0],
    )
    rows, most = [], max(3, MOST_LISTED // len(sums))
    for label in sorted(sums, key=lambda label: label != problem.positive):
        own, name = sums[label], quoted(problem.classes[label], 24)
        for at, (rule, size) in enumerate(own[:most]):
            cells = [count_text(size), percent(size / total)]
            rows.append(
                {
                    "name": "or" if at else f"{name} if",
                    "chips": chips(rule, phrasing),
                    "cells": cells,
                    "joined": "and",
                    "opens": not at,
                }
            )
        if len(own) > most:
            rows.append(
                {"name": f"or {len(own) - most:,} smaller rules", "cells": ["", ""], "faint": True}
            )
    count, never = (
        sum(map(len, sums.values())),
        [c for at, c in enumerate(problem.classes) if at not in sums],
    )
    title = (
        f"{counted(model.tree_.leaf_count, 'leaf comes', 'leaves come')} down to "
        f"{counted(count, 'rule')}"
    )
    sentence = "A row gets a class if it meets all the conditions of any one of its rules."
    if guide.fidelity is not None:
        sentence = (
            "These are a small stand-in’s rules, which follow the model by "
            f"{percent(guide.fidelity)}."
        )
    elif never:
        sentence = (
            "No rule predicts "
            f"{quoted(never[0], 20)}{f' or {len(never) - 1} more' * (len(never) > 1)}."
        )
    note = (
        "Branches whose leaves all give one class are joined into one rule."
        + star_words(rows)
        + guide_words(guide)
    )
    view = ranges(("Rule", "Training rows", "Share", ""), rows, None, note, wordy=True)
    return standing(views.headline(title, sentence, scores), view)
