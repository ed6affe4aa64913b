"""Describes a prediction problem in sentences: what is predicted, its pitfalls, and its scope."""

import numpy as np
import pandas as pd

from engine.data.cells.text import label_of
from engine.data.reading.notes import list_in_words, quote
from engine.problem.pitfalls import Pitfalls
from engine.problem.problem import Problem, scored_by_accuracy
from engine.render.views import score_texts
from engine.render.wording import counted, number, percent


def value_text(value: object) -> str:
    """Write a table's value as its user would, without the time of a date that has none."""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return label_of(value)


def problem_summary(problem: Problem) -> tuple[str, str]:
    """Return a title that names the target, and sentences on its values and the hold-out."""
    rows = len(problem.target)
    inputs = counted(problem.inputs.shape[1], "column")
    title = f"Predicting {quote(problem.predicted_name)} from {inputs}"
    if problem.measure.loss_key == "quantile":
        title = title.replace(" ", f" the {problem.measure.statistic} of ", 1)
    if len(problem.classes) == 2:
        share = percent(float(np.mean(problem.target == problem.positive)))
        target = f"{share} of {rows:,} rows are {quote(problem.classes[problem.positive])}"
    elif problem.classes:
        target = f"{rows:,} rows fall into {len(problem.classes)} classes"
    else:
        low, high = number(problem.target.min()), number(problem.target.max())
        target = f"It runs from {low} to {high} in {rows:,} rows"
    column = quote(problem.task_spec.split_column or "")
    method = {
        "random": "at random",
        "date": f"the latest by {column}",
        "group": f"in whole groups of {column}",
    }[problem.task_spec.split]
    sentence = (
        f"{target}. {counted(problem.held_out.sum(), 'row is', 'rows are')} held out, {method}."
    )
    if problem.hold_out_hidden:
        sentence = f"{target}. The held-out rows are hidden."
    if excluded := [f"{count:,} {reason}" for reason, count in problem.excluded_rows.items()]:
        sentence += f" Set aside: {list_in_words(excluded)}."
    if problem.sampled_from:
        sentence += f" The rows are a random sample of all {problem.sampled_from:,}."
    return title, sentence


def problem_warnings(problem: Problem, pitfalls: Pitfalls) -> list[str]:
    """Return a warning for each pitfall that was found."""
    warnings = []
    for name, error in pitfalls.leaking_columns.items():
        (score,) = score_texts(scored_by_accuracy(problem), np.array([error]))
        warnings.append(
            f"{quote(name)} may give the target away: alone, it reaches a held-out "
            f"{'accuracy' if problem.classes else 'RMSE'} of {score}. If it is known only "
            "afterwards, do not use it."
        )
    if rare := [
        f"{quote(name)} ({counted(rows, 'training row')})"
        for name, rows in pitfalls.rare_classes.items()
    ]:
        warnings.append(
            f"Very rare: {list_in_words(rare)}. A model that never predicts such a class can still "
            "score well. Consider balancing the classes."
        )
    if many := [f"{quote(name)} ({levels:,})" for name, levels in pitfalls.many_levels.items()]:
        warnings.append(
            f"Very many levels: {list_in_words(many)}. A tree can learn them by heart, and gain "
            "nothing on new rows."
        )
    if duplicates := pitfalls.duplicate_rows:
        warnings.append(
            f"Duplicate rows: {duplicates:,} of the {problem.held_out.sum():,} held-out rows "
            "also occur in training, which flatters held-out scores. Remove the copies, or hold "
            "out by group."
        )
    for name, rows in pitfalls.marks_zeros.items():
        warnings.append(
            f"{quote(name)} marks {counted(rows, 'training row')} whose target is always 0. CART "
            "and the forests cannot split those off from a count or an amount, and will predict "
            "too much for them. Filter them out, or use the XGBoost or LightGBM style."
        )
    return warnings


def scope_notes(problem: Problem) -> list[str]:
    """Return what anyone who uses the model elsewhere must know about the rows it was fitted to."""
    spec = problem.task_spec
    conditions = []
    for row_filter in spec.filters:
        parts = [f"is {' or '.join(row_filter.levels)}"] if row_filter.levels else []
        for word, end in (("from", row_filter.low), ("to", row_filter.high)):
            if end is not None:
                parts.append(f"{word} {value_text(end)[:19]}")
        if parts:
            conditions.append(f"{quote(row_filter.column)} {' '.join(parts)}")
    notes = []
    if conditions:
        notes.append(f"The model covers only the rows where {' and '.join(conditions)}.")
    if problem.sampled_from:
        notes.append(f"The model was fitted to a sample of the {problem.sampled_from:,} rows.")
    if spec.balanced and problem.classes:
        notes.append("The classes were balanced, so the model’s probabilities are not true rates.")
    if spec.exposure_column:
        notes.append(
            f"The model predicts a rate per unit of {quote(spec.exposure_column)}. "
            f"Multiply by that to get {quote(spec.target)}."
        )
    if problem.measure.loss_key == "quantile":
        notes.append(f"The model predicts the {problem.measure.statistic}, and not the mean.")
    if spec.weight_column:
        notes.append(f"Rows are weighted by {quote(spec.weight_column)}.")
    return notes
