"""Shows the gains table, and says in words what the ticked segments hold."""

import math
from functools import partial

from engine.data.reading.notes import quote
from engine.evaluation.rates import Rate
from engine.inspection.gains import Gains, GainsRow, expected_rows, table_rows
from engine.problem.problem import Problem
from engine.render import palette
from engine.render.intervals import IntervalScale, interval_table
from engine.render.phrasing import Phrasing
from engine.render.problem_text import scope_notes
from engine.render.segments import (
    MAX_SEGMENTS_LISTED,
    VERDICT_MEANINGS,
    fidelity_note,
    rule_chips,
    surrogate_footnote,
)
from engine.render.view_types import IntervalRow, IntervalView
from engine.render.wording import count_text, counted, number, percent

# The interval of a mean over this few rows is so wide that it would squash all the others.
_FEW_ROWS = 20


def measured_rows_name(problem: Problem) -> str:
    """Return what the rows are called on which segments and scores are measured."""
    return "held-out rows" if problem.has_training_rows else "the given rows"


def average_name(problem: Problem) -> str:
    """Return what the average of the target over some rows is called."""
    return "rate" if problem.classes or problem.task_spec.exposure_column else "mean"


def listed_rows(gains: Gains) -> list[GainsRow]:
    """Return every row of the table, or those of the largest segments if there are very many."""
    rows = gains.rows
    if len(rows) <= MAX_SEGMENTS_LISTED:
        return rows
    fewest = sorted(row.segment.training.rows for row in rows)[-MAX_SEGMENTS_LISTED]
    return [row for row in rows if row.segment.training.rows >= fewest][:MAX_SEGMENTS_LISTED]


def figure_headings(gains: Gains) -> list[str]:
    """Return the headings of the cells that `figure_cells` writes."""
    headings = [average_name(gains.problem).capitalize(), "Lift", "Rows"]
    if gains.problem.classes:
        cases = "Weighted cases" if _is_weighted(gains.problem) else "Cases"
        headings += [cases, "Rows so far", "Cases so far"]
    else:
        headings += ["Rows so far", "Total so far"]
    return [*headings, "Profit so far"] if gains.chosen.campaign.has_profit else headings


def figure_cells(gains: Gains, row: GainsRow) -> list[str]:
    """Write one segment's held-out figures."""
    problem, rate = gains.problem, row.segment.held_out
    return [
        rate_text(problem, rate.value),
        "–" if math.isnan(row.lift) else f"{row.lift:.1f}×",
        count_text(rate.rows),
        *([count_text(rate.total)] if problem.classes else []),
        share_text(row.cumulative_rows),
        share_text(row.cumulative_target),
        *([number(row.cumulative_profit)] if gains.chosen.campaign.has_profit else []),
    ]


def gains_view(gains: Gains, phrasing: Phrasing, is_editable: bool = False) -> IntervalView:
    """Return the gains table. If it `is_editable`, each row has a checkbox and a box for a name."""
    problem, average = gains.problem, gains.segments.held_out.value
    listed = listed_rows(gains)
    values = [average]
    for rate in (row.segment.held_out for row in listed):
        fits_axis = problem.classes or rate.rows > _FEW_ROWS
        values += [rate.low, rate.high] if fits_axis else [rate.value]
    # The scale is too narrow for a row of ticks, so only the average is labelled.
    scale = IntervalScale(values, partial(rate_text, problem), ticks=0)
    rows = [_interval_row(gains, row, phrasing, scale, is_editable) for row in listed]
    proposed = [at for at, row in enumerate(listed) if row.segment.number in gains.proposed]
    if proposed and gains.chosen.campaign.has_stopping_rule:
        rows[proposed[-1]]["closes"] = "Proposed stop"
    note = (
        f"{ranking_sentence(gains)} Lines are 95% intervals, and the dashed one is the average, "
        f"{rate_text(problem, average)}.{surrogate_footnote(rows)}{table_notes(gains)}"
    )
    check_heading = "Held-out check" if problem.has_training_rows else ""
    headings = "Segment", *figure_headings(gains), check_heading
    return interval_table(headings, rows, scale.axis(average), note, wordy=True)


def ranking_sentence(gains: Gains) -> str:
    """Say which rows rank the segments, which measure them, and what a case is."""
    problem = gains.problem
    ranked = "by the model’s predictions" if gains.surrogate.holds_predictions else "in training"
    sentence = f"Segments are ranked {ranked} and measured on {measured_rows_name(problem)}."
    if problem.classes:
        sentence += f" A case is a row that is {quote(problem.classes[gains.segments.label])}."
    return sentence


def table_notes(gains: Gains) -> str:
    """Return sentences to append under a table of `listed_rows`, on what it covers."""
    notes = "".join(f" {sentence}" for sentence in scope_notes(gains.problem))
    if gains.problem.measure.loss_key == "quantile":
        notes += " This table gives the means of the actual values."
    if len(gains.rows) > MAX_SEGMENTS_LISTED:
        notes += f" These are the {MAX_SEGMENTS_LISTED} largest of {len(gains.rows):,}."
        if others := gains.ticked.segments - sum(row.is_ticked for row in listed_rows(gains)):
            notes += f" {counted(others, 'other is', 'others are')} ticked."
    return notes + fidelity_note(gains.surrogate)


def gains_finding(gains: Gains) -> tuple[str, str]:
    """Return a title and a sentence on what the ticked segments hold, among the held-out rows."""
    problem, ticked = gains.problem, gains.ticked
    if len(gains.rows) == 1:
        return "The tree has one segment: all the rows", "Let it grow, or prune it less."
    if not ticked.segments:
        return _nothing_ticked(gains)
    count = f"{ticked.segments:,} " if ticked.segments > 1 else ""
    subject = f"{count}{'proposed' if gains.chosen.ticked == gains.proposed else 'ticked'} "
    if all(row.is_ticked for row in gains.rows[: ticked.segments]):
        subject = f"best {count}"
    title = (
        f"The {subject}{'segments hold' if count else 'segment holds'} "
        f"{share_text(ticked.share_of_rows)} of the rows"
    )
    rate = rate_text(problem, ticked.rate)
    if problem.classes:
        name = quote(problem.classes[gains.segments.label], 16)
        whole, result = f"the {name} cases", f"{rate} of them are {name}"
    else:
        name = f" of {quote(problem.target_name, 30)}" if problem.target_name else ""
        whole, result = "the total", f"their {average_name(problem)}{name} is {rate}"
    if not math.isnan(ticked.share_of_target):
        title += f" and {share_text(ticked.share_of_target)} of {whole}"
    where = measured_rows_name(problem)
    if not ticked.rows:
        return (
            title,
            f"None of the {where.removeprefix('the ')} falls in them, so they are untested.",
        )
    average = rate_text(problem, gains.segments.held_out.value)
    sentence = f"On {where}, {result}, against {average} overall."
    if gains.chosen.campaign.has_profit:
        sentence += f" The {'loss' if ticked.profit < 0 else 'profit'} there is "
        sentence += number(abs(ticked.profit)) + (" by weight" if _is_weighted(problem) else "")
        if problem.has_training_rows:
            whole_table = ticked.profit * table_rows(problem) / gains.segments.held_out.rows
            sentence += f", or about {number(float(f'{abs(whole_table):.3g}'))} on the whole table"
        sentence += "."
    return title, sentence


def _is_weighted(problem: Problem) -> bool:
    return bool((problem.weights != 1).any())


def _nothing_ticked(gains: Gains) -> tuple[str, str]:
    """Return the finding that no segment is ticked, with the reason if none is proposed."""
    campaign = gains.chosen.campaign
    best = gains.segments.listed[0].training
    if gains.proposed:
        return "No segment is ticked", "Tick the segments to act on."
    if campaign.has_profit and campaign.profit(best.total, best.weight) <= 0:
        return "No segment is worth the cost", "In training, even the best one makes no profit."
    if campaign.budget is not None:
        return (
            "The best segment alone is over the budget",
            "Allow smaller segments, or list only the best rows on the Score tab.",
        )
    return "No segment is reliably above average", "Their differences may be chance."


def proposal_sentence(gains: Gains) -> str:
    """Say where the training rows suggest stopping, and how many rows of the table that takes."""
    problem = gains.problem
    proposed = [one for one in gains.segments.listed if one.number in gains.proposed]
    if not proposed:
        return "The training rows suggest no segment."
    rows = sum(expected_rows(problem, gains.segments, segment) for segment in proposed)
    best = counted(len(proposed), "segment")
    return (
        f"The training rows suggest {best}: about {round(rows):,} of the table’s "
        f"{table_rows(problem):,} rows."
    )


def _interval_row(
    gains: Gains, row: GainsRow, phrasing: Phrasing, scale: IntervalScale, is_editable: bool
) -> IntervalRow:
    """Return one segment's row. Its figures are held out, and a tooltip adds training's."""
    problem, segment = gains.problem, row.segment
    rate = segment.held_out
    label = interval_text(problem, rate)
    if segment.verdict:
        label = (
            f"Held out: {label}. In training: {interval_text(problem, segment.training)} of "
            f"{counted(segment.training.rows, 'row')}."
        )
    shown: IntervalRow = {
        "name": row.name,
        "badge": str(segment.number),
        "node": segment.node,
        "chips": rule_chips(segment.rule, phrasing),
        "estimates": scale.estimate(
            rate.value, rate.low, rate.high, color=palette.NEUTRAL, label=label
        ),
        "cells": figure_cells(gains, row),
        "marked": row.is_ticked,
    }
    if segment.verdict:
        shown["tag"] = segment.verdict.capitalize()
        shown["tagHelp"] = VERDICT_MEANINGS[segment.verdict]
        shown["tone"] = "bad" if segment.verdict == "not confirmed" else ""
    if is_editable:
        key = str(segment.number)
        shown["tick"] = {"key": key, "label": f"Tick segment {key}", "on": row.is_ticked}
    return shown


def share_text(share: float) -> str:
    """Write a share as a percentage, or a dash if there is none."""
    return "–" if math.isnan(share) else percent(share)


def rate_text(problem: Problem, value: float) -> str:
    """Write a class's rate, or a numeric target's mean."""
    return share_text(value) if problem.classes else number(value)


def interval_text(problem: Problem, rate: Rate) -> str:
    """Write a rate with its interval, such as "62% (55–68%)"."""
    value = rate_text(problem, rate.value)
    if math.isnan(rate.low):
        return value
    low, high = rate_text(problem, rate.low), rate_text(problem, rate.high)
    interval = f"{low.removesuffix('%')}–{high}" if problem.classes else f"{low} to {high}"
    return f"{value} ({interval})"
