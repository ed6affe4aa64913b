"""What the two readers make."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from engine.boosting.ensemble import Ensemble
from engine.boosting.losses import Loss
from engine.data.reading.notes import quote
from engine.data.schema import Column
from engine.errors import InputError
from engine.native.arrays import Floats
from engine.tree.building import NodeSpec, assemble_tree
from engine.tree.level_table import LevelTable
from engine.tree.structure import Rule, Split, StopReason, Tree

MOST_COLUMNS = 1_000_000
MOST_OUTPUTS = 1000
MOST_LEVELS = 100_000
MOST_LEVELS_IN_ALL = 5_000_000


@dataclass(frozen=True)
class ParsedModel:
    library: str
    objective: str
    ensemble: Ensemble
    columns: tuple[Column, ...]
    named: bool
    coded: frozenset[int]  # categories whose levels the file knows only as 0, 1, 2…
    counts_rows: bool  # otherwise each node's `rows` is its cover
    # Of XGBoost: a fingerprint of each coded column's level names, if the file has them garbled.
    name_digests: dict[int, str] = field(default_factory=dict)
    # Of LightGBM: its lists of levels, if they are not simply one for each category, and the
    # columns that may or may not have one of them.
    level_lists: tuple[tuple[str, ...], ...] = ()
    undecided: frozenset[int] = frozenset()


class ParsedNode(NamedTuple):
    """As a file describes it. A leaf has no rule."""

    rows: float
    cover: float
    value: float = 0.0
    rule: Rule | None = None
    children: tuple[int, ...] = ()
    missing_side: int = 0
    gain: float = 0.0
    turn: int = 0  # rises with the order in which the splits were made


def tree_from(describe: Callable[[int], ParsedNode], root: int, scale: float = 1.0) -> Tree:
    """An inner node's value is its leaves' mean."""
    twigs, waiting, seen = list[NodeSpec](), list[tuple[int, int, ParsedNode]](), set[int]()

    def add(number: int, parent: int) -> None:
        if number in seen:
            raise ValueError("a node has two parents")
        seen.add(number)
        node, depth = describe(number), twigs[parent].depth + 1 if twigs else 0
        if node.rule:
            heappush(waiting, (node.turn, len(twigs), node))
        stop = StopReason.NONE if node.rule else StopReason.IMPORTED
        twigs.append(
            NodeSpec(parent, depth, node.rows, node.cover, np.nan, np.array([node.value]), stop)
        )

    add(root, -1)
    while waiting:
        _, at, node = heappop(waiting)
        assert node.rule
        twigs[at].first_child = len(twigs)
        twigs[at].split = Split((node.rule,), 2, node.missing_side, node.gain)
        for child in node.children:
            add(child, at)
    for twig in reversed(twigs):
        if twig.split:
            left, right = twigs[twig.first_child : twig.first_child + 2]
            share = left.weight / (left.weight + right.weight or 1.0)
            twig.value = share * left.value + (1 - share) * right.value
    tree = assemble_tree(twigs)
    figures = tree.value, tree.nodes["rows"], tree.nodes["weight"], tree.nodes["gain"]
    if not all(np.isfinite(values).all() for values in figures) or np.isnan(tree.cuts).any():
        raise ValueError("a value is not finite")
    return replace(tree, value=tree.value * scale)


def in_rounds(loss: Loss, start: Floats, trees: list[Tree], outputs: list[int]) -> Ensemble:
    """A round of several trees for each output becomes several rounds, which add up alike."""
    by_output: list[list[Tree]] = [[] for _ in range(loss.outputs)]
    for tree, output in zip(trees, outputs, strict=True):
        by_output[within(output, loss.outputs)].append(tree)
    if not (trees and np.isfinite(start).all()):
        raise ValueError("it has no trees, or no start")
    return Ensemble(loss, start, tuple(zip(*by_output, strict=True)))


def within(index: int, count: int) -> int:
    """Kernels follow indexes unchecked, so each one from a file passes here."""
    if not (isinstance(index, int) and 0 <= index < count):
        raise ValueError(f"{index} is out of range")
    return index


def at_most(count: int, most: int, what: str) -> int:
    if count > most:
        raise InputError(f"The model has {count:,} {what}, and the limit is {most:,}.")
    return count


def subset_rule(column: int, members: Iterable[int], side: int, level_count: int) -> Rule:
    """Return the rule that sends these levels to one side, and all others to the other."""
    levels = [level for level in set(members) if level < level_count]
    listed = [within(level, level_count) for level in levels]
    return Rule(column, None, LevelTable.listing(listed, side, level_count, others=1 - side))


def unknown_layout(field_name: str) -> InputError:
    """Return the error for a field whose meaning is unknown, and which could change predictions."""
    return InputError(
        f"This model’s file has a field, {quote(field_name)}, that this release of Tree Explorer "
        "does not know. Upgrade Tree Explorer, or save the model with an earlier release of its "
        "library."
    )


def unsupported(what: str, supported: str) -> InputError:
    return InputError(f"This model uses {what}, which cannot be imported. {supported}")
