"""One immutable tree for every algorithm, binary or multiway.

A node owns a run of children and a run of rules. Children are appended in the order in which the
splits were made, so a parent always comes before its children.

A rule turns one cell into a slot, and the slot into a child through its run of `branches`:

- on a number, the slot is how many of the rule's `cuts` lie below the value. One cut is a
  threshold (`value <= cut` is slot 0), several are intervals, and none means "is present";
- on a category, the slot is the level's code.

The first rule is the split and any others are surrogates. A row that none can answer (a gap, or
a branch marked NO_ANSWER) goes to the node's `fallback` child, or is SPREAD over all of them.
"""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.native.arrays import Flags, Floats, Ints, Records, frozen, run_members, run_starts

NO_ANSWER = -1
SPREAD = -1


class Stop(IntEnum):
    """Why a node was not split."""

    NONE = 0  # it was
    PURE = 1
    MAX_DEPTH = 2
    SPLIT_SIZE = 3
    LEAF_SIZE = 4
    LEAF_WEIGHT = 5
    IDENTICAL_ROWS = 6
    SMALL_GAIN = 7
    MAX_LEAVES = 8
    PRUNED = 9


NODE = np.dtype(
    [
        ("parent", np.int32),  # -1 at the root
        ("first_child", np.int32),
        ("child_count", np.int32),
        ("first_rule", np.int32),
        ("rule_count", np.int32),
        ("fallback", np.int32),  # counted from the first child, or SPREAD
        ("depth", np.int32),
        ("stop", np.int32),
        ("rows", np.float64),  # unweighted; fractional only below a spread
        ("weight", np.float64),  # sample weights; in a boosted tree, hessians
        ("impurity", np.float64),  # per unit of weight; NaN in a boosted tree
        ("gain", np.float64),  # of the node's split, summed over its rows
    ]
)

RULE = np.dtype(
    [
        ("column", np.int32),
        ("on_category", np.int32),
        ("first_cut", np.int32),
        ("cut_count", np.int32),
        ("first_branch", np.int32),
        ("branch_count", np.int32),
    ]
)


@dataclass(frozen=True, eq=False)
class Tree:
    nodes: Records
    value: Floats  # (nodes, outputs): class shares, a mean, or a boosting step
    rules: Records
    cuts: Floats
    branches: NDArray[np.int32]

    def __post_init__(self) -> None:
        dtypes: tuple[Any, ...] = (NODE, np.float64, RULE, np.float64, np.int32)
        for field, dtype in zip(fields(self), dtypes, strict=True):
            object.__setattr__(self, field.name, frozen(getattr(self, field.name), dtype))

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a copy is read-only too.
        return Tree, tuple(getattr(self, field.name) for field in fields(self))

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def is_leaf(self) -> Flags:
        return self.nodes["child_count"] == 0

    @property
    def leaf_count(self) -> int:
        return int(self.is_leaf.sum())

    @property
    def depth(self) -> int:
        return int(self.nodes["depth"].max())

    @property
    def split_order(self) -> Ints:
        """The inner nodes, in the order in which they were split."""
        inner = np.flatnonzero(~self.is_leaf)
        return inner[np.argsort(self.nodes["first_child"][inner])]

    def children(self, node: int) -> range:
        first = int(self.nodes["first_child"][node])
        return range(first, first + int(self.nodes["child_count"][node]))

    def path_to(self, node: int) -> list[int]:
        """The nodes from the root down to `node`."""
        path = [node]
        while path[-1] > 0:
            path.append(int(self.nodes["parent"][path[-1]]))
        return path[::-1]

    def split_column(self, node: Any) -> Any:
        return self.rules["column"][self.nodes["first_rule"][node]]

    def split_rule(self, node: int) -> tuple[int, list[float] | None, list[int]]:
        """The node's column, its cuts (None on a category), and the child for each slot."""
        rule = self.rules[self.nodes["first_rule"][node]].item()
        column, on_category, first_cut, cut_count, first_branch, branch_count = rule
        cuts = None if on_category else self.cuts[first_cut : first_cut + cut_count].tolist()
        return column, cuts, self.branches[first_branch : first_branch + branch_count].tolist()

    def generations(self) -> list[Ints]:
        """The nodes at each depth below the root, shallowest first."""
        by_depth = np.argsort(self.nodes["depth"], kind="stable")
        return np.split(by_depth, np.cumsum(np.bincount(self.nodes["depth"]))[:-1])[1:]

    def summed_upwards(self, amounts: NDArray[Any]) -> Floats:
        """Each node's amount plus those of everything below it."""
        totals = amounts.astype(np.float64)
        for generation in reversed(self.generations()):
            np.add.at(totals, self.nodes["parent"][generation], totals[generation])
        return totals

    def below(self, marked: Flags) -> Flags:
        """The nodes that have a marked ancestor."""
        under = np.zeros(len(self), bool)
        for generation in self.generations():
            parents = self.nodes["parent"][generation]
            under[generation] = under[parents] | marked[parents]
        return under

    def gain_by_column(self, columns: int) -> Floats:
        inner = np.flatnonzero(~self.is_leaf)
        gains = np.bincount(self.split_column(inner), self.nodes["gain"][inner], minlength=columns)
        return gains.astype(np.float64)

    def pruned(self, as_leaf: Flags) -> "Tree":
        """The tree with the marked nodes made leaves and what lay below them dropped."""
        kept = ~self.below(as_leaf)
        new_ids = np.cumsum(kept) - 1
        nodes = self.nodes[kept]
        cut = as_leaf[kept] & (nodes["child_count"] > 0)
        for field in ("child_count", "rule_count", "fallback", "gain"):
            nodes[field][cut] = 0
        nodes["stop"][cut] = Stop.PRUNED
        nodes["parent"][1:] = new_ids[nodes["parent"][1:]]
        nodes["first_child"] = np.where(nodes["child_count"] > 0, new_ids[nodes["first_child"]], 0)
        rules = _repack(self.rules, nodes, "rule")
        cuts, branches = _repack(self.cuts, rules, "cut"), _repack(self.branches, rules, "branch")
        return Tree(nodes, self.value[kept], rules, cuts, branches)


def _repack(items: NDArray[Any], owners: Records, name: str) -> NDArray[Any]:
    """Keep only the items in the owners' runs, and point the owners at their new places."""
    kept = items[run_members(owners[f"first_{name}"], owners[f"{name}_count"])]
    owners[f"first_{name}"] = run_starts(owners[f"{name}_count"])
    return kept
