"""What the readers of boosted models produce, and the checks and builders that they share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from engine.boosting.ensemble import Ensemble
from engine.boosting.losses import Loss
from engine.caching import cached_property
from engine.data.reading.notes import quote
from engine.data.schema import Column, Schema
from engine.errors import InputError
from engine.native.arrays import Floats
from engine.tree.building import NodeSpec, assemble_tree
from engine.tree.level_table import LevelTable
from engine.tree.structure import Rule, Split, StopReason, Tree

MAX_COLUMNS = 1_000_000
MAX_OUTPUTS = 1000
MAX_LEVELS = 100_000
MAX_TOTAL_LEVELS = 5_000_000


@dataclass(frozen=True)
class ParsedModel:
    """Everything that is taken from another library's boosted model."""

    library: str
    objective: str  # by the library's name
    ensemble: Ensemble
    columns: tuple[Column, ...]
    named: bool  # whether the file has names for the columns
    coded: frozenset[int]  # categories whose levels the file knows only as 0, 1, 2…
    counts_rows: bool  # whether the file has row counts; if not, each node's `rows` is its cover
    # Of XGBoost: a fingerprint of each coded column's level names, if the file has them garbled.
    name_digests: dict[int, str] = field(default_factory=dict)
    # Of LightGBM: its lists of levels, if they are not simply one for each category, and the
    # columns that may or may not have one of them.
    level_lists: tuple[tuple[str, ...], ...] = ()
    undecided: frozenset[int] = frozenset()
    # Whether a category's cells are always its labels. XGBoost and LightGBM also take its codes.
    reads_labels: bool = False
    reading: str | None = None  # as in `Schema`; it has the numbers that stand for missing values

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.columns, self.named, self.reading)


class ParsedNode(NamedTuple):
    """One node as a file describes it. A leaf has no rule."""

    rows: float
    cover: float
    value: float = 0.0
    rule: Rule | None = None
    children: tuple[int, ...] = ()
    missing_side: int = 0
    gain: float = 0.0
    split_order: int = 0  # rises with the order in which the splits were made


def build_tree(describe: Callable[[int], ParsedNode], root: int, scale: float = 1.0) -> Tree:
    """Build a tree by asking `describe` about each node, starting from the number `root`.

    Values are multiplied by `scale`. An inner node's value is the weighted mean of its leaves.
    """
    specs: list[NodeSpec] = []
    waiting: list[tuple[int, int, ParsedNode]] = []  # a heap of splits, in their order
    seen: set[int] = set()

    def add(number: int, parent: int) -> None:
        if number in seen:
            raise ValueError("a node has two parents")
        seen.add(number)
        node = describe(number)
        depth = specs[parent].depth + 1 if specs else 0
        if node.rule:
            heappush(waiting, (node.split_order, len(specs), node))
        stop = StopReason.NONE if node.rule else StopReason.IMPORTED
        specs.append(
            NodeSpec(parent, depth, node.rows, node.cover, np.nan, np.array([node.value]), stop)
        )

    add(root, -1)
    while waiting:
        _, position, node = heappop(waiting)
        assert node.rule
        specs[position].first_child = len(specs)
        specs[position].split = Split((node.rule,), 2, node.missing_side, node.gain)
        for child in node.children:
            add(child, position)
    for spec in reversed(specs):
        if spec.split:
            left, right = specs[spec.first_child : spec.first_child + 2]
            share = left.weight / (left.weight + right.weight or 1.0)
            spec.value = share * left.value + (1 - share) * right.value
    tree = assemble_tree(specs)
    figures = tree.value, tree.nodes["rows"], tree.nodes["weight"], tree.nodes["gain"]
    if not all(np.isfinite(values).all() for values in figures) or np.isnan(tree.cuts).any():
        raise ValueError("a value is not finite")
    return replace(tree, value=tree.value * scale)


def build_ensemble(loss: Loss, start: Floats, trees: list[Tree], outputs: list[int]) -> Ensemble:
    """Arrange the trees in rounds, given the output that each one adds to.

    A round of several trees for each output becomes several rounds, which add up to the same.
    """
    by_output: list[list[Tree]] = [[] for _ in range(loss.outputs)]
    for tree, output in zip(trees, outputs, strict=True):
        by_output[check_index(output, loss.outputs)].append(tree)
    if not (trees and np.isfinite(start).all()):
        raise ValueError("it has no trees, or no start")
    return Ensemble(loss, start, tuple(zip(*by_output, strict=True)))


def check_index(index: int, count: int) -> int:
    """Return an index from a file if it is in range. Kernels do not check their indexes."""
    if not (isinstance(index, int) and 0 <= index < count):
        raise ValueError(f"{index} is out of range")
    return index


def check_limit(count: int, limit: int, what: str) -> int:
    """Return a count from a file, or raise an error if it is above the limit."""
    if count > limit:
        raise InputError(f"The model has {count:,} {what}, and the limit is {limit:,}.")
    return count


def subset_rule(column: int, members: Iterable[int], side: int, level_count: int) -> Rule:
    """Return the rule that sends these levels to one side, and all others to the other."""
    levels = [level for level in set(members) if level < level_count]
    listed = [check_index(level, level_count) for level in levels]
    return Rule(column, None, LevelTable.listing(listed, side, level_count, others=1 - side))


def unknown_layout(field_name: str) -> InputError:
    """Return the error for a field whose meaning is unknown, and which could change predictions."""
    return InputError(
        f"This model’s file has a field, {quote(field_name)}, that this release of Tree Explorer "
        "does not know. Upgrade Tree Explorer, or save the model with an earlier release of its "
        "library."
    )


def unsupported(what: str, supported: str) -> InputError:
    """Return the error for a feature that cannot be imported, with a sentence on what can."""
    return InputError(f"This model uses {what}, which cannot be imported. {supported}")
