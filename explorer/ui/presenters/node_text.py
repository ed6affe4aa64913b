"""What the inspector says of a node. All of it is plain text."""

import math
from dataclasses import dataclass

import numpy as np

from engine.grow.multiway.splitter import SplitCandidate
from engine.inspection.node_details import NodeDetails, SplitStability
from engine.render import views
from engine.render.phrasing import Phrasing
from engine.render.scene import Json
from engine.render.wording import (
    STOP_REASONS,
    count_text,
    counted,
    digits_for,
    isolated,
    number,
    percent,
    quoted,
    shortened,
)
from engine.tree.conditions import missing_shares
from engine.tree.structure import NO_ANSWER, SPREAD, StopReason
from explorer.ui.presenters.split_arithmetic import split_score_name, split_score_text

Rows = list[list[str]]

_MOST_RIVALS = 200
_MOST_SHARES = 6
# The settings, whichever of them a model has, that decide each way of stopping.
_DECIDED_BY = {
    StopReason.SPLIT_SIZE: ("min_samples_split",),
    StopReason.LEAF_SIZE: ("min_samples_leaf",),
    StopReason.LEAF_WEIGHT: ("min_weight_fraction_leaf", "min_samples_leaf"),
    StopReason.SPLIT_WEIGHT: ("min_samples_leaf",),
    StopReason.SMALL_GAIN: ("min_impurity_decrease",),
    StopReason.MAX_LEAVES: ("max_leaf_nodes",),
    StopReason.NOT_SIGNIFICANT: ("alpha_merge", "alpha_split"),
}


def rate_table(study: NodeDetails) -> Rows:
    """A heading row, then training and held-out rows with their 95% intervals."""
    problem = study.fit.problem
    digits = digits_for(problem.target)

    def text(value: float) -> str:
        if math.isnan(value):
            return "–"
        return percent(min(max(value, 0), 1)) if problem.classes else number(value, digits)

    subject = quoted(problem.classes[study.label], 12) if problem.classes else "Mean"
    table = [["", "Rows", subject, "95% interval"]]
    parts = {
        "Training": problem.in_training,
        "Validation": problem.validation,
        "Held out": problem.held_out,
    }
    for name, among in parts.items():
        if among is not None:
            rate = study.rate(among)
            interval = "–" if math.isnan(rate.low) else f"{text(rate.low)} to {text(rate.high)}"
            table.append([name, count_text(rate.rows), text(rate.value), interval])
    return table


def weight_note(study: NodeDetails) -> str:
    problem = study.fit.problem
    if not problem.is_weighted:
        return ""
    note = f"The training rows weigh {number(study.tree.nodes['weight'][study.node], 4)}."
    is_balanced = problem.task_spec.balanced and problem.classes
    return note + " These rates are before the classes are balanced." * bool(is_balanced)


def leaf_reason(study: NodeDetails, stop: StopReason) -> str:
    given = study.fit.model.get_params()
    named = [f"{name} = {given[name]:g}" for name in _DECIDED_BY.get(stop, ()) if given.get(name)]
    if stop == StopReason.MAX_DEPTH:
        named = [f"it lies at depth {study.tree.nodes['depth'][study.node]}"]
    return STOP_REASONS[stop].removesuffix(".") + f" ({', '.join(named)})" * bool(named) + "."


def split_text(candidate: SplitCandidate, phrasing: Phrasing) -> str:
    """A split by its first branch, or by its number of branches."""
    first = phrasing.sides(candidate.rule, candidate.children)[0]
    return (
        first.values_text
        if candidate.children == 2
        else f"{isolated(first.name)}, {candidate.children:,} ways"
    )


def candidate_table(study: NodeDetails, phrasing: Phrasing, opened: SplitCandidate) -> Json:
    """Each column's best split. A click on one asks for it to be opened."""
    shown = study.candidates[:_MOST_RIVALS]
    if not any(candidate is study.chosen_split for candidate in shown) and study.chosen_split:
        shown = [study.chosen_split, *shown]
    longest = max(
        (candidate.score for candidate in shown if math.isfinite(candidate.score)), default=0
    )
    rows = []
    for candidate in shown:
        # A long name would crowd out the threshold.
        name = study.fit.model.schema_.columns[candidate.rule.column].name
        words = split_text(candidate, phrasing).replace(name, shortened(name, 20), 1)
        rows.append(
            {
                "cells": [words, split_score_text(candidate)],
                "bar": round(min(max(candidate.score, 0), longest) / longest, 3)
                if longest > 0
                else 0,
                "message": {
                    "node": study.node,
                    "column": None if candidate is study.chosen_split else candidate.rule.column,
                },
                "current": candidate is opened,
                "chosen": candidate is study.chosen_split,
                "faint": not candidate.is_eligible,
            }
        )
    note = "Grey columns may not be chosen; open one to see why." * any(
        row["faint"] for row in rows
    )
    return views.table(
        ("Each column’s best split", split_score_name(shown[-1])),
        rows,
        sends="opened",
        short=True,
        note=note,
    )


@dataclass(frozen=True)
class MissingValueRouting:
    """What becomes of a row that has no value for a node's split."""

    summary: str
    surrogates: list[tuple[str, str, str]]  # what goes to the first child, to the second; a remark
    fallback_text: str


def missing_value_routing(study: NodeDetails, phrasing: Phrasing) -> MissingValueRouting:
    tree, samples = study.tree, study.samples
    split, features = tree.split(study.node), study.fit.training.features
    waiting, taken = np.ones(len(samples.rows), bool), []
    for rule in split.rules:
        answers = np.where(waiting, rule.answers(features[samples.rows, rule.column]), NO_ANSWER)
        taken.append(np.bincount(answers + 1, samples.shares, split.children + 1)[1:])
        waiting &= answers == NO_ANSWER
    gaps, left = samples.size - taken[0].sum(), samples.shares[waiting].sum()
    own = phrasing.sides(split.rules[0], split.children)
    name = quoted(own[0].name)
    summary = f"No training row here lacks {name}."
    if gaps > 1e-9:
        summary = f"{name} is missing in {counted(gaps, 'training row')} here."
    surrogates = []
    for rule, counts in zip(split.rules[1:], taken[1:], strict=True):
        first, second = (side.values_text for side in phrasing.sides(rule, 2, in_full=True))
        sent = f"; sent {number(counts[0])} left, {number(counts[1])} right" * bool(counts.any())
        surrogates.append((first, second, f"{percent(rule.agreement)}{sent}"))
    if split.fallback == SPREAD:
        shares = zip(missing_shares(tree, study.node), own, strict=True)
        parts = [f"{percent(share, 2)} with “{side.test}”" for share, side in shares if share]
        if len(parts) > _MOST_SHARES:
            parts[_MOST_SHARES:] = ["and so on, as the edges say"]
        way = f"is shared out: {', '.join(parts)}"
    elif split.fallback in split.rules[0].branches:
        way = f"goes with “{own[split.fallback].test}”"
    else:
        way = "has a branch of its own"
    who = "A row that none of them places" if surrogates else "A row without it"
    count = f" ({counted(left, 'row')} did)" * bool(surrogates and left)
    return MissingValueRouting(summary, surrogates, f"{who} {way}{count}.")


def threshold_range(found: SplitStability, column: int) -> tuple[float, float] | None:
    """Where the middle 90% of the column's best thresholds lie, if it has one in most resamples."""
    candidates = found.candidates.get(column, [])
    cuts = [
        candidate.rule.cuts[0]
        for candidate in candidates
        if candidate.rule.cuts and len(candidate.rule.cuts) == 1
    ]
    if 2 * len(cuts) <= len(candidates):
        return None
    low, high = np.quantile(cuts, [0.05, 0.95], method="nearest").tolist()
    return low, high


def stability_summary(
    study: NodeDetails, found: SplitStability, candidate: SplitCandidate, phrasing: Phrasing
) -> tuple[str, Rows]:
    """A sentence about the opened split, and how often each column won."""
    columns, total = study.fit.model.schema_.columns, found.winners.total()
    at = candidate.rule.column
    sentence = f"{quoted(columns[at].name)} is chosen in {found.winners[at]} of {total} resamples."
    if span := threshold_range(found, at):
        low, high = (phrasing.threshold(at, end) for end in span)
        moves = f"stays at {low}" if low == high else f"lies from {low} to {high}"
        sentence += f" Nine times in ten its best threshold {moves}."
    elif others := found.candidates.get(at):
        same = sum(_same_groups(study, candidate, other) for other in others)
        sentence += f" Its best split groups these rows in the same way in {same}."
    table = [
        ["No split" if winner is None else columns[winner].name, str(count)]
        for winner, count in found.winners.most_common(5)
    ]
    return sentence, [["Chosen", "Times"], *table]


def _same_groups(study: NodeDetails, first: SplitCandidate, second: SplitCandidate) -> bool:
    """Levels that a resample happened to lack are left out of the comparison."""
    values = np.unique(study.splitter.features[study.samples.rows, first.rule.column])
    sides = np.array([first.rule.answers(values), second.rule.answers(values)])
    sides = np.unique(sides[:, (sides != NO_ANSWER).all(axis=0)], axis=1)
    return sides.shape[1] == len(set(sides[0])) == len(set(sides[1]))
