"""The sentences and tables that the inspector shows about one node, all as plain text."""

import math
from dataclasses import dataclass

import numpy as np

from engine.data.reading.notes import quote
from engine.grow.multiway.splitter import SplitCandidate
from engine.inspection.node_details import NodeDetails, SplitStability
from engine.render.gains import average_name
from engine.render.names import short_names
from engine.render.phrasing import Phrasing
from engine.render.wording import (
    STOP_REASONS,
    count_text,
    counted,
    digits_for,
    isolated,
    number,
    percent,
)
from engine.tree.conditions import missing_shares
from engine.tree.structure import NO_ANSWER, SPREAD, StopReason
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.chart_types import TableRow, TableView
from explorer.ui.presenters.split_arithmetic import split_score_name, split_score_text

# A table of text, whose first row holds the headings.
TextRows = list[list[str]]

_MAX_CANDIDATES = 200
_MAX_SHARES_LISTED = 6
# The settings that can cause each way of stopping. A model has only some of them.
_SETTINGS_BY_REASON = {
    StopReason.SPLIT_SIZE: ("min_samples_split",),
    StopReason.LEAF_SIZE: ("min_samples_leaf",),
    StopReason.LEAF_WEIGHT: ("min_weight_fraction_leaf", "min_samples_leaf"),
    StopReason.SPLIT_WEIGHT: ("min_samples_leaf",),
    StopReason.SMALL_GAIN: ("min_impurity_decrease",),
    StopReason.MAX_LEAVES: ("max_leaf_nodes",),
    StopReason.NOT_SIGNIFICANT: ("alpha_merge", "alpha_split"),
}


def rate_table(details: NodeDetails) -> TextRows:
    """Return the node's class rate or mean, with its 95% interval, in each part of the rows."""
    problem = details.fit.problem
    digits = digits_for(problem.target)

    def text(value: float) -> str:
        if math.isnan(value):
            return "–"
        return percent(min(max(value, 0), 1)) if problem.classes else number(value, digits)

    subject = average_name(problem).capitalize()
    if problem.classes:
        subject = quote(problem.classes[details.label], 12)
    table = [["", "Rows", subject, "95% interval"]]
    parts = {
        "Training": problem.in_training,
        "Validation": problem.validation,
        "Held out": problem.held_out,
    }
    for name, in_part in parts.items():
        if in_part is not None:
            rate = details.rate(in_part)
            interval = "–" if math.isnan(rate.low) else f"{text(rate.low)} to {text(rate.high)}"
            table.append([name, count_text(rate.rows), text(rate.value), interval])
    return table


def weight_note(details: NodeDetails) -> str:
    """Return a note on the node's total weight, or "" if the rows are not weighted."""
    problem = details.fit.problem
    if not problem.is_weighted:
        return ""
    note = f"The training rows weigh {number(details.tree.nodes['weight'][details.node], 4)}."
    if problem.task_spec.balanced and problem.classes:
        note += " These rates are before the classes are balanced."
    return note


def leaf_reason(details: NodeDetails, stop: StopReason) -> str:
    """Say why the node was not split, naming the settings that decided it."""
    if stop == StopReason.MAX_DEPTH:
        causes = [f"this node is at depth {details.tree.nodes['depth'][details.node]}"]
    else:
        settings = details.fit.model.get_params()
        names = _SETTINGS_BY_REASON.get(stop, ())
        causes = [f"{name} = {settings[name]:g}" for name in names if settings.get(name)]
    reason = STOP_REASONS[stop]
    return f"{reason.removesuffix('.')} ({', '.join(causes)})." if causes else reason


def split_text(candidate: SplitCandidate, phrasing: Phrasing) -> str:
    """Name a binary split by its first branch, and any other by its column and its branches."""
    first = phrasing.sides(candidate.rule, candidate.children)[0]
    if candidate.children == 2:
        return first.values_text
    return f"{isolated(first.name)}, {candidate.children:,} branches"


def candidate_table(details: NodeDetails, phrasing: Phrasing, opened: SplitCandidate) -> TableView:
    """Return each column's best split with its score. A click on one sends "opened"."""
    shown = details.candidates[:_MAX_CANDIDATES]
    if details.chosen_split and not any(candidate is details.chosen_split for candidate in shown):
        shown = [details.chosen_split, *shown]
    best_score = max((one.score for one in shown if math.isfinite(one.score)), default=0)
    names = [column.name for column in details.fit.model.schema_.columns]
    short = short_names(names, 22)  # a long name would crowd out the threshold
    rows: list[TableRow] = []
    for candidate in shown:
        column = candidate.rule.column
        is_chosen = candidate is details.chosen_split
        text = split_text(candidate, phrasing).replace(names[column], short[column], 1)
        bar = min(max(candidate.score, 0), best_score) / best_score if best_score > 0 else 0
        rows.append(
            {
                "cells": [text, split_score_text(candidate)],
                "bar": round(bar, 3),
                "message": {"node": details.node, "column": None if is_chosen else column},
                "current": candidate is opened,
                "chosen": is_chosen,
                "faint": not candidate.is_eligible,
            }
        )
    has_ineligible = any(row["faint"] for row in rows)
    note = "The grey splits are not allowed. Click one to see why." if has_ineligible else ""
    headings = "Each column’s best split", split_score_name(shown[-1])
    return chart_views.table(headings, rows, sends="opened", short=True, note=note)


@dataclass(frozen=True)
class MissingValueRouting:
    """Where a node sends a row that has no value for its split."""

    summary: str  # how many training rows lack the value
    # For each surrogate: what goes to the first child, what goes to the second, and its agreement.
    surrogates: list[tuple[str, str, str]]
    fallback_text: str  # where a row goes if no surrogate can place it


def missing_value_routing(details: NodeDetails, phrasing: Phrasing) -> MissingValueRouting:
    """Describe the node's surrogates and fallback, with the training rows that each placed."""
    samples = details.samples
    split = details.tree.split(details.node)
    features = details.fit.training.features
    is_unplaced = np.ones(len(samples.rows), bool)
    placed_by_rule = []
    for rule in split.rules:
        answers = rule.answers(features[samples.rows, rule.column])
        answers = np.where(is_unplaced, answers, NO_ANSWER)
        placed_by_rule.append(np.bincount(answers + 1, samples.shares, split.children + 1)[1:])
        is_unplaced &= answers == NO_ANSWER

    sides = phrasing.sides(split.rules[0], split.children)
    name = quote(sides[0].name)
    missing_rows = samples.size - placed_by_rule[0].sum()
    if missing_rows > 1e-9:
        summary = f"{name} is missing in {counted(missing_rows, 'training row')} here."
    else:
        summary = f"{name} has a value in every training row here."

    surrogates = []
    for rule, counts in zip(split.rules[1:], placed_by_rule[1:], strict=True):
        first, second = (side.values_text for side in phrasing.sides(rule, 2, in_full=True))
        remark = percent(rule.agreement)
        if counts.any():
            remark += f"; sent {number(counts[0])} left, {number(counts[1])} right"
        surrogates.append((first, second, remark))

    if split.fallback == SPREAD:
        shares = zip(missing_shares(details.tree, details.node), sides, strict=True)
        parts = [f"{percent(share, 2)} with “{side.test}”" for share, side in shares if share]
        if len(parts) > _MAX_SHARES_LISTED:
            parts[_MAX_SHARES_LISTED:] = ["and the rest with the other branches"]
        fallback = f"is divided between the branches: {', '.join(parts)}"
    elif split.fallback in split.rules[0].branches:
        fallback = f"goes with “{sides[split.fallback].test}”"
    else:
        fallback = "has a branch of its own"
    subject = "A row with no value for any of them" if surrogates else "A row with no value for it"
    unplaced_rows = samples.shares[is_unplaced].sum()
    count = f" ({counted(unplaced_rows, 'training row')})" if surrogates and unplaced_rows else ""
    return MissingValueRouting(summary, surrogates, f"{subject} {fallback}{count}.")


def threshold_range(stability: SplitStability, column: int) -> tuple[float, float] | None:
    """Return the range of the middle 90% of a column's best thresholds over the resamples.

    Return None unless the column's best split is a single threshold in most of them.
    """
    candidates = stability.candidates.get(column, [])
    cuts = [one.rule.cuts[0] for one in candidates if one.rule.cuts and len(one.rule.cuts) == 1]
    if 2 * len(cuts) <= len(candidates):
        return None
    low, high = np.quantile(cuts, [0.05, 0.95], method="nearest").tolist()
    return low, high


def stability_summary(
    details: NodeDetails, stability: SplitStability, candidate: SplitCandidate, phrasing: Phrasing
) -> tuple[str, TextRows]:
    """Say how much a split varies over resamples, and list how often each column was chosen."""
    columns = details.fit.model.schema_.columns
    winners = stability.winners
    at = candidate.rule.column
    name = quote(columns[at].name)
    sentence = f"{name} is chosen in {winners[at]} of {winners.total()} resamples."
    if span := threshold_range(stability, at):
        low, high = (phrasing.threshold(at, end) for end in span)
        moves = f"stays at {low}" if low == high else f"is between {low} and {high}"
        sentence += f" In 90% of the resamples, its best threshold {moves}."
    elif others := stability.candidates.get(at):
        same = sum(_same_groups(details, candidate, other) for other in others)
        sentence += f" Its levels are grouped in the same way in {same} of them."
    table = [
        ["No split" if winner is None else columns[winner].name, str(count)]
        for winner, count in winners.most_common(5)
    ]
    return sentence, [["Column", "Times chosen"], *table]


def _same_groups(details: NodeDetails, first: SplitCandidate, second: SplitCandidate) -> bool:
    """Tell whether two splits group a column's levels alike, ignoring any that a resample lacks."""
    values = np.unique(details.splitter.features[details.samples.rows, first.rule.column])
    sides = np.array([first.rule.answers(values), second.rule.answers(values)])
    sides = np.unique(sides[:, (sides != NO_ANSWER).all(axis=0)], axis=1)
    return sides.shape[1] == len(set(sides[0])) == len(set(sides[1]))
