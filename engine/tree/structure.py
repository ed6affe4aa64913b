"""One immutable tree for every algorithm, binary or multiway.

A node owns a run of children and a run of rules. Children are appended in the order in which the
splits were made, so a parent always comes before its children.

A rule turns one cell into a slot, and the slot into a child through its run of `branches`:

- on a number, the slot is how many of the rule's `cuts` lie below the value. One cut is a
  threshold (`value <= cut` is slot 0), several are intervals, and none means "is present";
- on a category, the slot is the level's code. Where a node holds few of a column's many levels,
  the run lists only those: see `level_table`.

The first rule is the split and any others are surrogates. A row that none can answer (a gap, or
a branch marked NO_ANSWER) goes to the node's `fallback` child, or is SPREAD over all of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.native.arrays import Flags, Floats, Ints, Records, frozen, run_members, run_starts
from engine.tree.level_table import LISTED, NO_ANSWER, LevelTable

SPREAD = -1


class StopReason(IntEnum):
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
    NO_ROWS = 10
    SPLIT_WEIGHT = 11
    NO_FEWER_ERRORS = 12
    NOT_SIGNIFICANT = 13
    BY_HAND = 14
    IMPORTED = 15  # the file does not say


class Mark(IntEnum):
    """How a node came to differ from what its algorithm grew there."""

    NONE = 0
    BY_HAND = 1
    RAISED = 2  # its split came up from its heaviest child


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
        ("mark", np.int64),
        ("rows", np.float64),  # unweighted; fractional only below a spread
        ("weight", np.float64),  # sample weights; in a boosted tree, hessians
        ("impurity", np.float64),  # per unit of weight; NaN in a boosted tree
        ("gain", np.float64),  # of the node's split, summed over its rows
    ]
)

RULE = np.dtype(
    [
        ("column", np.int32),
        ("on_category", np.int32),  # 0 on a number, or the form of its table: FULL or LISTED
        ("first_cut", np.int32),
        ("cut_count", np.int32),
        ("first_branch", np.int32),
        ("branch_count", np.int32),
        ("agreement", np.float64),
        ("adjusted", np.float64),
    ]
)


class Rule(NamedTuple):
    """One rule, taken out of a tree or on its way into one."""

    column: int
    cuts: tuple[float, ...] | None  # None on a category
    branches: Sequence[int]  # each slot's child: a tuple, or on a category perhaps a `LevelTable`
    # Of a surrogate: the share of the split's rows that it sends the same way, and how much of
    # that is beyond what following the majority would achieve.
    agreement: float = 0.0
    adjusted: float = 0.0

    @property
    def table(self) -> LevelTable:
        """Of a rule on a category: the levels that it lists, and the child of all others."""
        return LevelTable.of(self.branches)

    def answers(self, values: Floats) -> Ints:
        """Each value's child, or NO_ANSWER."""
        gaps = np.isnan(values)
        if self.cuts is None:
            slots = np.where(gaps, 0, values).astype(np.int64)
        else:
            slots = np.array(self.cuts).searchsorted(values)
        if isinstance(self.branches, LevelTable):
            return np.where(gaps, NO_ANSWER, self.branches.children_of(slots))
        return np.where(gaps, NO_ANSWER, np.array(self.branches)[slots])


class Split(NamedTuple):
    """All that a node needs to send any row on."""

    rules: tuple[Rule, ...]
    children: int
    fallback: int
    gain: float

    def answers(self, features: Floats, rows: Ints) -> Ints:
        """Each row's child, or SPREAD."""
        found = self.rules[0].answers(features[rows, self.rules[0].column])
        for rule in self.rules[1:]:
            waiting = np.flatnonzero(found == NO_ANSWER)
            found[waiting] = rule.answers(features[rows[waiting], rule.column])
        return np.where(found == NO_ANSWER, self.fallback, found)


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

    def split_rule(self, node: int, surrogate: int = 0) -> Rule:
        """The node's own rule, or a surrogate counted from 1."""
        return self._rule(self.nodes["first_rule"][node] + surrogate)

    def split(self, node: int) -> Split:
        about = self.nodes[node]
        first = int(about["first_rule"])
        rules = tuple(map(self._rule, range(first, first + about["rule_count"])))
        return Split(rules, int(about["child_count"]), int(about["fallback"]), float(about["gain"]))

    def _rule(self, number: int) -> Rule:
        column, on_category, first_cut, cut_count, first, count, *merits = self.rules[number].item()
        cuts = None if on_category else tuple(self.cuts[first_cut : first_cut + cut_count].tolist())
        run = self.branches[first : first + count]
        branches = LevelTable.from_run(run) if on_category == LISTED else tuple(run.tolist())
        return Rule(column, cuts, branches, *merits)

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

    def credit_by_column(self, columns: int) -> Floats:
        """The gains, and for each surrogate its split's gain times its adjusted agreement."""
        counts = self.nodes["rule_count"]
        rules = self.rules[run_members(self.nodes["first_rule"], counts)]
        credit = np.maximum(rules["adjusted"], 0) * np.repeat(self.nodes["gain"], counts)
        return self.gain_by_column(columns) + np.bincount(rules["column"], credit, columns)

    def with_nodes(self, **columns: Any) -> "Tree":
        """A copy with these fields of its nodes replaced."""
        nodes = self.nodes.copy()
        for name, values in columns.items():
            nodes[name] = values
        return replace(self, nodes=nodes)

    def pruned(self, as_leaf: Flags, reason: StopReason = StopReason.PRUNED) -> "Tree":
        """The tree with the marked nodes made leaves and what lay below them dropped."""
        nodes, cut = self.nodes.copy(), as_leaf & ~self.is_leaf
        for field in ("child_count", "rule_count", "fallback", "gain", "mark"):
            nodes[field][cut] = 0
        nodes["stop"][cut] = reason
        return replace(self, nodes=nodes).keeping(~self.below(as_leaf))

    def first_splits(self, count: int) -> "Tree":
        """As it was after this many splits."""
        as_leaf = np.zeros(len(self), bool)
        as_leaf[self.split_order[count:]] = True
        return self.pruned(as_leaf)

    def keeping(self, kept: Flags) -> "Tree":
        """Drop the other nodes, to which none of those kept may still point."""
        new_ids, nodes = np.cumsum(kept) - 1, self.nodes[kept]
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
