"""What a row must satisfy to follow an edge, or a whole path."""

import math
from dataclasses import dataclass
from itertools import pairwise

from engine.tree.structure import NO_ANSWER, Tree


@dataclass(frozen=True)
class Condition:
    """On one column: `low < value <= high`, or one of `levels`; and whether a gap passes."""

    column: int
    low: float = -math.inf
    high: float = math.inf
    levels: tuple[int, ...] | None = None
    gaps: bool = True

    @property
    def only_gaps(self) -> bool:
        return self.low >= self.high or self.levels == ()

    def within(self, other: "Condition") -> "Condition":
        """What passes both."""
        levels = self.levels
        if levels is not None and other.levels is not None:
            allowed = set(other.levels)
            levels = tuple(level for level in levels if level in allowed)
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(self.column, low, high, levels, self.gaps and other.gaps)


def branch_conditions(tree: Tree, node: int) -> list[Condition]:
    """The condition of the node's split for each of its children."""
    column, cuts, branches = tree.split_rule(node)
    fallback = int(tree.nodes["fallback"][node])
    conditions = []
    for child in range(len(tree.children(node))):
        slots = [slot for slot, branch in enumerate(branches) if branch == child]
        takes_gaps = child == fallback
        if cuts is None:
            if takes_gaps:  # also the levels that no training row brought to this node
                slots += [slot for slot, branch in enumerate(branches) if branch == NO_ANSWER]
            conditions.append(Condition(column, levels=tuple(slots), gaps=takes_gaps))
        else:
            bounds = [-math.inf, *cuts, math.inf]
            low, high = (bounds[slots[0]], bounds[slots[-1] + 1]) if slots else (math.inf,) * 2
            conditions.append(Condition(column, low, high, gaps=takes_gaps))
    return conditions


def edge_conditions(tree: Tree) -> dict[int, Condition]:
    """The edge into each node, less the levels and gaps that an earlier split sent elsewhere."""
    edges: dict[int, Condition] = {}
    known: dict[int, dict[int, Condition]] = {0: {}}
    for node in tree.split_order.tolist():
        above = known.pop(node)
        for child, own in zip(tree.children(node), branch_conditions(tree, node), strict=True):
            both = own.within(above.get(own.column, own))
            edges[child] = Condition(own.column, own.low, own.high, both.levels, both.gaps)
            known[child] = {**above, own.column: both}
    return edges


def path_conditions(tree: Tree, node: int) -> list[Condition]:
    """The way from the root to `node`, as one condition per column."""
    merged: dict[int, Condition] = {}
    for parent, child in pairwise(tree.path_to(node)):
        own = branch_conditions(tree, parent)[tree.children(parent).index(child)]
        merged[own.column] = own.within(merged.get(own.column, own))
    return list(merged.values())
