"""The marks as a table: on the page, and as a file for a spreadsheet."""

import pandas as pd

from engine.evaluation.scorers import Scorer
from engine.render.score_text import score_text
from explorer.features.learn.exercises.marking import MarkedRow
from explorer.state.exercises.records import Exercise
from explorer.ui.text import Markup, tag


def _answers(row: MarkedRow, exercise: Exercise) -> tuple[str, ...]:
    """Return a row's answers. Those of another exercise would stand under the wrong questions."""
    submission = row.file and row.file.submission
    if submission and submission.exercise == exercise:
        return submission.answers
    return ("",) * len(exercise.questions)


def meets_task(row: MarkedRow) -> bool:
    """Return whether a row is a student's, with a model that was scored and meets the task."""
    return bool(row.file and row.scores and not row.scores.broken_rule)


def _questions(exercise: Exercise) -> list[str]:
    return [f"{number}. {text}" for number, text in enumerate(exercise.questions, 1)]


def marks_frame(rows: list[MarkedRow], exercise: Exercise, scorer: Scorer) -> pd.DataFrame:
    """Return the table to download, with each tree's rules or each booster's settings."""
    records = []
    for row in rows:
        scores = row.scores
        record = {
            "name": row.name,
            "file": row.file.name if row.file else "",
            f"held-out {scorer.name}": scores.held_out if scores else float("nan"),
            f"training {scorer.name}": scores.training if scores else float("nan"),
            "meets the task": ("yes" if meets_task(row) else "no") if row.file and scores else "",
            "note": row.note,
            "model": scores.model if scores else "",
            "rules or settings": scores.details if scores else "",
        }
        records.append(
            record | dict(zip(_questions(exercise), _answers(row, exercise), strict=True))
        )
    return pd.DataFrame(records)


def marks_html(rows: list[MarkedRow], exercise: Exercise, scorer: Scorer) -> Markup:
    """Return the table for the page. A row's note stands under its model."""
    headings = ["Name", f"Held-out {scorer.name}", "Training", "Model", *_questions(exercise)]
    lines = [tag("tr", *(tag("th", text, scope="col") for text in headings))]
    for row in rows:
        scores = row.scores
        file_name = tag("small", row.file.name if row.file else "For comparison")
        note = tag("p", row.note, kind="note") if row.note else ""
        cells = [tag("th", row.name, file_name, scope="row")]
        if scores:
            for score in (scores.held_out, scores.training):
                cells.append(tag("td", score_text(scorer, score), kind="score"))
            cells.append(tag("td", scores.model, tag("small", scores.columns), note))
        else:
            cells.append(tag("td", note, colspan="3"))
        cells += [tag("td", tag("p", answer, kind="answer")) for answer in _answers(row, exercise)]
        lines.append(tag("tr", *cells, kind="" if row.file else "reference"))
    return tag("div", tag("table", *lines), kind="marks", tabindex="0")
