"""Leaves as segments that a manager can read, and each class as a sum of products."""

import math

import pandas as pd

from engine.inspection.segments import Segmentation, rules_by_class
from engine.inspection.surrogate_tree import SurrogateTree
from engine.problem.problem import Problem
from engine.render import views
from engine.render.intervals import interval_table
from engine.render.phrasing import Phrasing
from engine.render.scene import Json
from engine.render.segments import MOST_LISTED, chips, guide_words, star_words
from engine.render.views import single_frame
from engine.render.wording import count_text, counted, percent, quoted
from engine.tree.conditions import Condition


def _in_full(test: Condition, phrasing: Phrasing) -> str:
    """With every level, and with gaps only in a column that has some."""
    values, gaps = (
        phrasing.phrase(test, in_full=True).values_text,
        phrasing.phrase(test).missing_text,
    )
    return f"{values}; gaps by surrogate" if gaps and test.surrogate else f"{values} {gaps}".strip()


def segments_table(problem: Problem, found: Segmentation, phrasing: Phrasing) -> pd.DataFrame:
    """Every segment, for a spreadsheet."""
    rows, figure = [], "rate" if problem.classes else "mean"
    for one in found.listed:
        rule = " AND ".join(f"({_in_full(test, phrasing)})" for test in one.rule) or "all rows"
        row: dict[str, object] = {"segment": one.number, "rule": rule, "check": one.verdict}
        for part, rate, usual in zip(
            ("training", "held out"),
            (one.training, one.held_out),
            (found.training, found.held_out),
            strict=True,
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


def rules_view(guide: SurrogateTree, phrasing: Phrasing, scores: list[Json]) -> views.AnimatedView:
    problem, model = guide.fit.problem, guide.fit.model
    sums, total = (
        rules_by_class(model.tree_, model.decide(model.tree_.value)),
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
    view = interval_table(("Rule", "Training rows", "Share", ""), rows, None, note, wordy=True)
    return single_frame(views.headline(title, sentence, scores), view)
