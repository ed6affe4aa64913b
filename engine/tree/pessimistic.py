"""C4.5's pruning, which needs no other rows: a leaf's errors are taken at their upper bound.

From the bottom up, three estimates are compared: the node as a leaf, its branch as it is, and its
heaviest child's branch given all the node's rows. If the last wins, that branch is raised into the
node's place and pruned again.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from engine.data.training import Training
from engine.native.arrays import Flags, Floats, Ints
from engine.native.jit import helper, kernel
from engine.tree.reduced_error import Raising, Verdicts
from engine.tree.routing import Portion, share_out
from engine.tree.structure import SPREAD, Mark, Stop, Tree
from engine.tree.walking import Routes, child_for

# The simpler choice wins unless it is worse by more than this many errors.
MARGIN = 0.1
_EQUAL = 1e-6
_SPLIT_FIELDS = ["first_child", "child_count", "first_rule", "rule_count", "fallback", "gain"]


class Caution(NamedTuple):
    confidence: float
    deviations: float  # the normal quantile of 1 − confidence


def caution_for(confidence: float) -> Caution:
    return Caution(float(confidence), float(-ndtri(confidence)))


@helper
def estimated_errors(weight: float, errors: float, caution: Caution) -> float:
    if weight < _EQUAL:
        return 0.0
    z, at_least_one = caution.deviations, max(errors, 1.0)
    bound = max(weight, at_least_one)
    if at_least_one + 0.5 < weight:
        rate = (at_least_one + 0.5) / weight
        reach = z * math.sqrt(rate * (1 - rate) / weight + (z / (2 * weight)) ** 2)
        bound = weight * (rate + z * z / (2 * weight) + reach) / (1 + z * z / weight)
    # The normal approximation fails below one error, so there it is joined to the exact bound.
    with_none = weight * (1 - caution.confidence ** (1 / weight))
    return bound if errors >= 1 else with_none + errors * (bound - with_none)


class _Rows(NamedTuple):
    features: Floats
    target: Floats
    weights: Floats


class _Basin(NamedTuple):
    """Where rows are poured: sums and a slice of the stack by node, and the stack of rows."""

    class_weights: Floats
    rows: Floats
    known: Floats
    start: Ints
    end: Ints
    open_nodes: Ints
    stack_rows: Ints
    stack_shares: Floats
    stack_answers: Ints


def _new_basin(tree: Tree, room: int) -> _Basin:
    by_node = [np.zeros(len(tree), kind) for kind in (float, float, int, int, int)]
    stack = [np.zeros(room, kind) for kind in (int, float, int)]
    return _Basin(np.zeros(tree.value.shape), *by_node, *stack)


@kernel
def _pour(
    routes: Routes, cut: Flags, top: int, data: _Rows, basin: _Basin, caution: Caution
) -> float:
    """Send `top`'s slice down afresh. Returns its leaves' estimate, or NaN if out of room."""
    estimate, waiting = 0.0, 1
    basin.open_nodes[0] = top
    while waiting:
        waiting -= 1
        at = basin.open_nodes[waiting]
        sums, weight, most = basin.class_weights[at], 0.0, 0.0
        basin.rows[at] = 0.0
        for label in range(len(sums)):
            sums[label] = 0.0
        for place in range(basin.start[at], basin.end[at]):
            row, share = basin.stack_rows[place], basin.stack_shares[place]
            sums[int(data.target[row])] += share * data.weights[row]
            basin.rows[at] += share
        node = routes.nodes[at]
        if cut[at] or not node.child_count:
            for label in range(len(sums)):
                weight, most = weight + sums[label], max(most, sums[label])
            estimate += estimated_errors(weight, weight - most, caution)
        elif _fill_children(routes, at, data, basin):
            for child in range(node.first_child, node.first_child + node.child_count):
                basin.open_nodes[waiting] = child
                waiting += 1
        else:
            return np.nan
    return estimate


@helper
def _fill_children(routes: Routes, at: int, data: _Rows, basin: _Basin) -> bool:
    """Stack the children's rows above the node's own, which are the topmost still needed."""
    node, spread, known = routes.nodes[at], 0, 0.0
    first, last = node.first_child, node.first_child + node.child_count
    for child in range(first, last):
        basin.known[child], basin.end[child] = 0.0, 0
    for place in range(basin.start[at], basin.end[at]):
        row = basin.stack_rows[place]
        answer = basin.stack_answers[place] = child_for(routes, node, data.features[row])
        if answer == SPREAD:
            spread += 1
        else:
            basin.known[first + answer] += basin.stack_shares[place] * data.weights[row]
            basin.end[first + answer] += 1
            known += basin.stack_shares[place] * data.weights[row]
    top = basin.end[at]
    for child in range(first, last):
        size = basin.end[child] + spread
        basin.start[child] = basin.end[child] = top
        top += size
    if top > len(basin.stack_rows):
        return False
    for place in range(basin.start[at], basin.end[at]):
        answer = basin.stack_answers[place]
        low, high = (0, node.child_count) if answer == SPREAD else (answer, answer + 1)
        for child in range(first + low, first + high):
            part = 1.0
            if answer == SPREAD:
                part = basin.known[child] / known if known else 1 / node.child_count
            basin.stack_rows[basin.end[child]] = basin.stack_rows[place]
            basin.stack_shares[basin.end[child]] = basin.stack_shares[place] * part
            basin.end[child] += 1
    return True


class _Pruner:
    def __init__(self, tree: Tree, training: Training, confidence: float) -> None:
        self.tree, self.nodes, self.caution = tree, tree.nodes.copy(), caution_for(confidence)
        self.routes = Routes(self.nodes, tree.rules, tree.cuts, tree.branches)
        self.data = _Rows(training.features, training.target, training.weights)
        self.basin = _new_basin(tree, 4 * len(training.target))
        self.cut = np.zeros(len(tree), bool)
        # Cut before a raising sent it more rows, by which its branch was never judged.
        self.cut_earlier = self.cut.copy()
        self.as_leaf, self.as_branch = np.zeros((2, len(tree)))
        self.raised: dict[int, Raising] = {}

    def pour(self, node: int, portion: Portion, cut: Flags) -> float:
        while True:
            basin, size = self.basin, len(portion.rows)
            basin.start[node], basin.end[node] = 0, size
            basin.stack_rows[:size], basin.stack_shares[:size] = portion
            estimate = _pour(self.routes, cut, node, self.data, basin, self.caution)
            if not math.isnan(estimate):
                return estimate
            self.basin = _new_basin(self.tree, 4 * len(basin.stack_rows))

    def children(self, node: int) -> range:
        first = self.nodes["first_child"][node]
        return range(first, first + self.nodes["child_count"][node])

    def prune(self, root: Portion, may_raise: bool) -> None:
        only_leaves = np.ones(len(self.tree), bool)
        source = np.arange(len(self.tree))  # the node of the given tree whose split each one has
        agenda = [(0, root, False)]
        while agenda:
            node, portion, is_due = agenda.pop()
            children = self.children(node)
            if not is_due:
                self.as_leaf[node] = self.as_branch[node] = self.pour(node, portion, only_leaves)
                self.cut_earlier[node] = self.cut[node]
                if children and not self.cut[node]:
                    agenda.append((node, portion, True))
                    answers = self.tree.split(source[node]).answers(
                        self.data.features, portion.rows
                    )
                    weights = self.data.weights[portion.rows] * portion.shares
                    parts = share_out(answers, len(children), weights)
                    for child, (places, shares) in zip(children, parts, strict=True):
                        part = Portion(portion.rows[places], portion.shares[places] * shares)
                        self.nodes["weight"][child] = weights[places] @ shares
                        agenda.append((child, part, False))
                continue
            kept = np.where(self.cut[children], self.as_leaf[children], self.as_branch[children])
            self.as_branch[node] = as_branch = kept.sum()
            weights = self.nodes["weight"][children]
            heaviest = children[np.flatnonzero(weights > weights.max() - _EQUAL)[-1]]
            as_raised = self.pour(heaviest, portion, self.cut) if may_raise else math.inf
            if self.as_leaf[node] < min(as_branch, as_raised) + MARGIN + _EQUAL:
                self.cut[node] = True
            elif as_raised < as_branch + MARGIN + _EQUAL:
                column = int(self.tree.split_column(source[node]))
                self.raised[node] = Raising(column, float(as_branch), as_raised)
                self.nodes[_SPLIT_FIELDS][node] = self.nodes[_SPLIT_FIELDS][heaviest]
                self.nodes["mark"][node], source[node] = Mark.RAISED, source[heaviest]
                agenda.append((node, portion, False))

    def rebuilt(self, root: Portion, impurity_of: Callable[[Floats], Floats]) -> tuple[Tree, Flags]:
        """The tree with its raisings made and its sums fresh, and which nodes it kept."""
        self.pour(0, root, self.cut_earlier)
        for field in ("child_count", "rule_count", "fallback", "gain", "mark"):
            self.nodes[field][self.cut_earlier] = 0
        self.nodes["stop"][self.cut_earlier] = Stop.PRUNED
        self.cut &= ~self.cut_earlier
        nodes, kept = self.nodes, np.arange(len(self.tree)) == 0
        nodes["rows"], nodes["weight"] = self.basin.rows, self.basin.class_weights.sum(axis=1)
        value = self.basin.class_weights / np.maximum(nodes["weight"], 1e-300)[:, None]
        for node in range(len(nodes)):
            if kept[node]:
                children = self.children(node)
                kept[children], nodes["parent"][children] = True, node
                nodes["depth"][children] = nodes["depth"][node] + 1
                if not nodes["weight"][node]:
                    value[node] = value[nodes["parent"][node]]
        nodes["impurity"] = impurity_of(value)
        return replace(self.tree, nodes=nodes, value=value).keeping(kept), kept


def pessimistic(
    tree: Tree,
    training: Training,
    root: Portion,
    confidence: float,
    may_raise: bool,
    impurity_of: Callable[[Floats], Floats],
) -> Verdicts:
    """`root` holds the rows that the tree was grown on. Raising makes the verdicts' tree anew."""
    pruner = _Pruner(tree, training, confidence)
    pruner.prune(root, may_raise)
    kept = np.ones(len(tree), bool)
    if pruner.raised:
        tree, kept = pruner.rebuilt(root, impurity_of)
    new_ids = (np.cumsum(kept) - 1).tolist()
    raised = {new_ids[node]: about for node, about in pruner.raised.items() if kept[node]}
    return Verdicts(tree, pruner.as_leaf[kept], pruner.as_branch[kept], pruner.cut[kept], raised)
