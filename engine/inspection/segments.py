"""A tree's leaves as segments of the table, and its classes as rules."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.evaluation.rates import Rate
from engine.native.arrays import Flags, Ints
from engine.problem.problem import Fit, Problem
from engine.tree.conditions import Condition, branch_conditions
from engine.tree.level_sets import bits_of, from_bits
from engine.tree.routing import LeafAssignments, NodeRows, assign_leaves
from engine.tree.structure import Tree

Conjunction = tuple[Condition, ...]  # all of which must hold; one for each column
SegmentVerdict = Literal["holds", "unclear", "fails", "too few"]
FEWEST_JUDGES = 5
# In standard deviations of the target. With many rows, even a shift of no concern is beyond chance.
_SLACK = 0.1


def leaf_rules(tree: Tree) -> dict[int, Conjunction]:
    """From left to right."""
    found, waiting = {}, [(0, dict[int, Condition]())]
    while waiting:
        node, above = waiting.pop()
        if not (children := tree.children(node)):
            found[node] = tuple(above.values())
            continue
        for child, own in zip(children[::-1], branch_conditions(tree, node)[::-1], strict=True):
            both = own.within(above[own.column]) if own.column in above else own
            waiting.append((child, above | {own.column: both}))
    return found


def segment_numbers(tree: Tree) -> Ints:
    """By node. Leaves count from 1, from left to right."""
    numbers, waiting, count = np.zeros(len(tree), np.int64), [0], 0
    while waiting:
        if children := tree.children(node := waiting.pop()):
            waiting += children[::-1]
        else:
            numbers[node] = count = count + 1
    return numbers


@dataclass(frozen=True)
class Segment:
    number: int
    node: int
    rule: Conjunction
    training: Rate
    held_out: Rate
    verdict: SegmentVerdict


@dataclass(frozen=True)
class Segmentation:
    """The highest training rate first. `training` and `held_out` are of all those rows."""

    label: int
    listed: list[Segment]
    training: Rate
    held_out: Rate


def _by_leaf(assignments: LeafAssignments, part: Flags, nodes: int) -> list[NodeRows]:
    rows, leaves, shares = assignments.of(part)
    ends = np.cumsum(np.bincount(leaves, minlength=nodes))[:-1]
    return [
        NodeRows(rows[at], shares[at]) for at in np.split(np.argsort(leaves, kind="stable"), ends)
    ]


def _overall(problem: Problem, rows: Ints, label: int) -> Rate:
    return Rate.of(problem, NodeRows(rows, np.ones(len(rows))), label)


def _verdict(
    training: Rate, held_out: Rate, usual: float, usual_later: float, slack: float
) -> SegmentVerdict:
    """Crossing the average is a failure only for a segment that stood clearly to one side."""
    if held_out.rows < FEWEST_JUDGES or not training.rows:
        return "too few"
    has_crossed = (training.value - usual) * (held_out.value - usual_later) < 0
    has_moved = held_out.differs_from(training) and abs(held_out.value - training.value) > slack
    if has_moved or (has_crossed and not training.low <= usual <= training.high):
        return "fails"
    return "unclear" if has_crossed else "holds"


def segments_of(fit: Fit, label: int) -> Segmentation:
    problem, tree = fit.problem, fit.model.tree_
    assignments, listed = assign_leaves(tree, fit.features), []
    parts = [
        _by_leaf(assignments, part, len(tree)) for part in (problem.in_training, problem.held_out)
    ]
    usual, usual_later = (
        _overall(problem, rows, label) for rows in (problem.training_rows, problem.held_out_rows)
    )
    slack = _SLACK * float(problem.truth(label)[problem.training_rows].std())
    for number, (node, rule) in enumerate(leaf_rules(tree).items(), 1):
        training, held_out = (Rate.of(problem, part[node], label) for part in parts)
        verdict = _verdict(training, held_out, usual.value, usual_later.value, slack)
        listed.append(Segment(number, node, rule, training, held_out, verdict))
    listed.sort(key=lambda one: -one.training.value if one.training.rows else np.inf)
    return Segmentation(label, listed, usual, usual_later)


def merge_agreeing_leaves(tree: Tree, decided: Ints) -> tuple[Tree, Ints]:
    """With each branch whose leaves all agree made a leaf; and then each leaf's class."""
    agreed = np.where(tree.is_leaf, decided, -1)
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        below = set(agreed[tree.children(node)].tolist())
        agreed[node] = below.pop() if len(below) == 1 else -1
    return tree.pruned(agreed >= 0), agreed[~tree.below(agreed >= 0)]


def rules_by_class(tree: Tree, decided: Ints) -> dict[int, list[tuple[Conjunction, float]]]:
    """For each class that some leaf predicts, its rules with their training rows, largest first.

    `decided` is each node's class. A branch whose leaves all agree is one rule.
    """
    short, agreed = merge_agreeing_leaves(tree, decided)
    found: dict[int, list[tuple[Conjunction, float]]] = {}
    for node, rule in leaf_rules(short).items():
        own, rows = found.setdefault(int(agreed[node]), []), float(short.nodes["rows"][node])
        is_sibling = bool(own) and short.nodes["child_count"][short.nodes["parent"][node]] > 2
        for at in range(len(own) if is_sibling else 0)[::-1][:50]:
            if joined := _joined(own[at][0], rule):
                rule, rows = joined, rows + own.pop(at)[1]
                break
        own.append((rule, rows))
    return {label: sorted(own, key=lambda pair: -pair[1]) for label, own in sorted(found.items())}


def _joined(first: Conjunction, second: Conjunction) -> Conjunction | None:
    """Two rules as one, if they differ only in one column's levels or neighbouring ranges."""
    if [c.column for c in first] != [c.column for c in second]:
        return None
    differing = [(a, b) for a, b in zip(first, second, strict=True) if a != b]
    if len(differing) != 1:
        return None
    ((one, other),) = differing
    both = replace(one, missing_share=min(1.0, round(one.missing_share + other.missing_share, 12)))
    if one.levels is not None and other.levels is not None:
        both = replace(both, levels=from_bits(bits_of(one.levels) | bits_of(other.levels)))
    elif one.high == other.low and not other.only_missing:
        both = replace(both, high=other.high)
    elif not other.only_missing:
        return None
    return tuple(both if condition is one else condition for condition in first)
