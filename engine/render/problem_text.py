"""A table and the question put to it, in words and one small figure."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from engine.data.cells.text import label_of
from engine.data.reading.notes import list_in_words
from engine.problem.pitfalls import Pitfalls
from engine.problem.problem import Problem
from engine.render import palette
from engine.render.views import score_texts
from engine.render.wording import counted, isolated, number, percent, quoted, shortened
from explorer.features.data.column_profile import ColumnProfile
from explorer.ui.presenters.split_figure import escape_for_plotly


def value_text(value: Any) -> str:
    return (
        str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else label_of(value)
    )


def problem_summary(problem: Problem) -> tuple[str, str]:
    """A title and a sentence."""
    name, rows, task_spec = quoted(problem.target_name), len(problem.target), problem.task_spec
    title = f"Predicting {name} from {counted(problem.inputs.shape[1], 'column')}"
    if len(problem.classes) == 2:
        share = percent(float(np.mean(problem.target == problem.positive)))
        what = f"{share} of {rows:,} rows are {quoted(problem.classes[problem.positive])}"
    elif problem.classes:
        what = f"{rows:,} rows fall into {len(problem.classes)} classes"
    else:
        low, high = number(problem.target.min()), number(problem.target.max())
        what = f"In {rows:,} rows it runs from {low} to {high}"
    column = quoted(task_spec.split_column or "")
    how = {
        "random": "at random",
        "date": f"as the latest by {column}",
        "group": f"as whole groups of {column}",
    }
    sentence = f"{what}. Held out: {problem.held_out.sum():,}, {how[task_spec.split]}."
    if lost := [f"{count:,} {reason}" for reason, count in problem.excluded_rows.items()]:
        sentence += f" Set aside: {list_in_words(lost)}."
    if problem.sampled_from:
        sentence += f" The rows are a random sample of all {problem.sampled_from:,}."
    return title, sentence


def problem_warnings(problem: Problem, pitfalls: Pitfalls) -> list[str]:
    found = []
    for name, error in pitfalls.leaking_columns.items():
        (score,) = score_texts(problem, np.array([error]))
        found.append(
            f"{quoted(name)} may give the target away: alone, it reaches a held-out "
            f"{'accuracy' if problem.classes else 'RMSE'} of {score}. If it is known only "
            "afterwards, do not use it."
        )
    if rare := [
        f"{quoted(name)} ({counted(rows, 'training row')})"
        for name, rows in pitfalls.rare_classes.items()
    ]:
        found.append(
            f"Very rare: {list_in_words(rare)}. A model that never predicts such a class can still "
            "score well. Consider balancing the classes."
        )
    if many := [f"{quoted(name)} ({levels:,})" for name, levels in pitfalls.many_levels.items()]:
        found.append(
            f"Very many levels: {list_in_words(many)}. A tree can learn them by heart, and gain "
            "nothing on new rows."
        )
    if pitfalls.duplicate_rows:
        found.append(
            f"Duplicate rows: {pitfalls.duplicate_rows:,} of the {problem.held_out.sum():,} "
            "held-out rows also occur in training, which flatters held-out scores. Remove the "
            "copies, or hold out by group."
        )
    return found


def column_summary(values: pd.Series, about: ColumnProfile) -> str:
    """A column's range, or its commonest values."""
    if values.dtype.kind in "fiuM" and about.distinct:
        ends = [
            value_text(end) if values.dtype.kind == "M" else number(end, 4)
            for end in (values.min(), values.max())
        ]
        return " to ".join(dict.fromkeys(ends))
    is_ordered = isinstance(values.dtype, pd.CategoricalDtype)
    levels = (about.bars if is_ordered else about.commonest).index[:6]
    return shortened(
        (" < " if is_ordered else ", ").join(
            isolated(shortened(str(level), 30)) for level in levels
        ),
        26,
    )


def distribution_figure(about: ColumnProfile) -> go.Figure:
    places = about.bars.index
    bar = {"y": about.bars.to_numpy(), "marker": {"color": palette.ACCENT}}
    x_axis: dict[str, Any] = {"fixedrange": True, "automargin": True}
    if places.dtype.kind == "M" or (places.dtype.kind in "fiu" and about.distinct > len(places)):
        bar |= {"x": places, "hovertemplate": "about %{x}: %{y:,} rows<extra></extra>"}
    else:
        # By position, so that 1, 02 and 10 stay labels and two long labels stay apart.
        names = [value_text(place) for place in places]
        x_axis |= {
            "tickvals": list(range(len(names))),
            "ticktext": [escape_for_plotly(shortened(n, 12)) for n in names],
        }
        bar |= {
            "customdata": list(map(escape_for_plotly, names)),
            "hovertemplate": "%{customdata}: %{y:,} rows<extra></extra>",
        }
    layout = {"height": 140, "margin": {"l": 0, "r": 0, "t": 4, "b": 0}, "bargap": 0.12}
    y_axis = {"fixedrange": True, "automargin": True, "nticks": 3}
    return go.Figure(go.Bar(bar), layout | {"xaxis": x_axis, "yaxis": y_axis})


def scope_notes(problem: Problem) -> list[str]:
    """What anyone who takes the model elsewhere has to know about how it was fitted."""
    tests = []
    for test in problem.task_spec.filters:
        ends = [
            f"{word} {value_text(v)[:19]}"
            for word, v in (("from", test.low), ("to", test.high))
            if v is not None
        ]
        if words := " ".join([*([f"is {' or '.join(test.levels)}"] if test.levels else []), *ends]):
            tests.append(f"{quoted(test.column)} {words}")
    found = [f"It covers only the rows where {' and '.join(tests)}."] * bool(tests)
    if problem.sampled_from:
        found.append(f"It was fitted to a sample of the {problem.sampled_from:,} rows.")
    if problem.task_spec.balanced and problem.classes:
        found.append("The classes were balanced, so its chances are not true rates.")
    if column := problem.task_spec.weight_column:
        found.append(f"Rows are weighted by {quoted(column)}.")
    return found
