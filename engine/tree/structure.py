"""The immutable `Tree` that every algorithm produces, binary or multiway.

A node owns a run of children and a run of rules, where a run is a slice of one of the tree's
arrays. Children are appended in the order in which the splits were made, so a parent always comes
before its children.

A rule turns one cell into a slot, and the slot into a child through its run of `branches`:

- On a number, the slot is how many of the rule's `cuts` lie below the value. One cut is a
  threshold (`value <= cut` is slot 0), several make intervals, and none means "is present".
- On a category, the slot is the level's code. Where a node holds few of a column's many levels,
  the run lists only those: see `level_table`.

The first rule is the split, and any others are its surrogates. A rule cannot answer for a missing
value or a branch marked NO_ANSWER. A row that no rule answers goes to the node's `fallback` child.
If that is SPREAD, a fraction of the row goes to each child, in proportion to the child's weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.native.arrays import Flags, Floats, Ints, Records, frozen, run_members, run_starts
from engine.tree.level_table import LISTED, NO_ANSWER, LevelTable

SPREAD = -1


class StopReason(IntEnum):
    """Why a node was not split."""

    NONE = 0  # it was split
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
    IMPORTED = 15  # the imported file does not give a reason
    ONLY_ZEROS = 16  # under the Poisson criterion, which refuses a leaf that would predict 0
    NO_BETTER_TREE = 17  # the search for the best tree found no use for a split here


class Mark(IntEnum):
    """How a node came to differ from what its algorithm grew there."""

    NONE = 0
    BY_HAND = 1
    RAISED = 2  # C4.5's subtree raising moved its heaviest child's split here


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
    """The test of one column that sends rows to a node's children, as Python objects."""

    column: int
    cuts: tuple[float, ...] | None  # None on a category
    branches: Sequence[int]  # each slot's child: a tuple, or on a category perhaps a `LevelTable`
    # For a surrogate: the share of the split's weight that it sends the same way, and that share
    # adjusted for what following the majority would achieve.
    agreement: float = 0.0
    adjusted: float = 0.0

    @property
    def table(self) -> LevelTable:
        """The branches of a rule on a category, as the listed levels and a child for the rest."""
        return LevelTable.of(self.branches)

    def answers(self, values: Floats) -> Ints:
        """Return each value's child, or NO_ANSWER."""
        is_missing = np.isnan(values)
        if self.cuts is None:
            slots = np.where(is_missing, 0, values).astype(np.int64)
        else:
            slots = np.array(self.cuts).searchsorted(values)
        if isinstance(self.branches, LevelTable):
            return np.where(is_missing, NO_ANSWER, self.branches.children_of(slots))
        return np.where(is_missing, NO_ANSWER, np.array(self.branches)[slots])

    def answers_by_level(self, level_count: int) -> Ints:
        """Return the child, or NO_ANSWER, of each level of a category or an ordinal column."""
        return self.answers(np.arange(level_count, dtype=np.float64))


class Split(NamedTuple):
    """A node's rules and its fallback, which together can send any row to a child."""

    rules: tuple[Rule, ...]
    children: int
    fallback: int
    gain: float

    def answers(self, features: Floats, rows: Ints) -> Ints:
        """Return the child of each of these rows, or SPREAD."""
        found = self.rules[0].answers(features[rows, self.rules[0].column])
        for rule in self.rules[1:]:
            unanswered = np.flatnonzero(found == NO_ANSWER)
            found[unanswered] = rule.answers(features[rows[unanswered], rule.column])
        return np.where(found == NO_ANSWER, self.fallback, found)


@dataclass(frozen=True, eq=False)
class Tree:
    """A fitted tree, held in five read-only arrays. Nodes are numbered from the root, 0."""

    nodes: Records  # of NODE
    value: Floats  # (nodes, outputs): class shares, a mean, or a boosting step
    rules: Records  # of RULE
    cuts: Floats
    branches: NDArray[np.int32]

    def __post_init__(self) -> None:
        dtypes: tuple[Any, ...] = (NODE, np.float64, RULE, np.float64, np.int32)
        for name, dtype in zip(self.__dataclass_fields__, dtypes, strict=True):
            object.__setattr__(self, name, frozen(getattr(self, name), dtype))

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies go through the constructor, so that they are read-only too.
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
        """Return the nodes from the root down to `node`."""
        path = [node]
        while path[-1] > 0:
            path.append(int(self.nodes["parent"][path[-1]]))
        return path[::-1]

    def split_column(self, node: Any) -> Any:
        """Return the column on which a node is split, or that of each node in an array."""
        return self.rules["column"][self.nodes["first_rule"][node]]

    def split_rule(self, node: int, surrogate: int = 0) -> Rule:
        """Return the node's primary rule, or one of its surrogates, counted from 1."""
        return self._rule(self.nodes["first_rule"][node] + surrogate)

    def split(self, node: int) -> Split:
        """Return the node's whole split."""
        record = self.nodes[node]
        first = int(record["first_rule"])
        rules = tuple(map(self._rule, range(first, first + record["rule_count"])))
        return Split(
            rules, int(record["child_count"]), int(record["fallback"]), float(record["gain"])
        )

    def _rule(self, number: int) -> Rule:
        """Read one record of `rules` out of the arrays."""
        column, on_category, first_cut, cut_count, first, count, *agreements = self.rules[
            number
        ].item()
        cuts = None if on_category else tuple(self.cuts[first_cut : first_cut + cut_count].tolist())
        run = self.branches[first : first + count]
        branches = LevelTable.from_run(run) if on_category == LISTED else tuple(run.tolist())
        return Rule(column, cuts, branches, *agreements)

    def generations(self) -> list[Ints]:
        """Return the nodes at each depth below the root, shallowest first."""
        by_depth = np.argsort(self.nodes["depth"], kind="stable")
        ends = np.bincount(self.nodes["depth"]).cumsum().tolist()
        return [by_depth[start:end] for start, end in pairwise(ends)]

    def summed_upwards(self, amounts: NDArray[Any]) -> Floats:
        """Return each node's amount plus the amounts of all the nodes below it."""
        totals = amounts.astype(np.float64)
        for generation in reversed(self.generations()):
            np.add.at(totals, self.nodes["parent"][generation], totals[generation])
        return totals

    def below(self, marked: Flags) -> Flags:
        """Return which nodes have a marked ancestor."""
        under = np.zeros(len(self), bool)
        for generation in self.generations():
            parents = self.nodes["parent"][generation]
            under[generation] = under[parents] | marked[parents]
        return under

    def gain_by_column(self, columns: int) -> Floats:
        """Return the total gain of the splits on each column."""
        inner = np.flatnonzero(~self.is_leaf)
        gains = np.bincount(self.split_column(inner), self.nodes["gain"][inner], minlength=columns)
        return gains.astype(np.float64)

    def credit_by_column(self, columns: int) -> Floats:
        """Return rpart's variable importance, before scaling.

        A column gets the gain of each of its splits. As a surrogate, it gets the split's gain times
        its adjusted agreement.
        """
        counts = self.nodes["rule_count"]
        rules = self.rules[run_members(self.nodes["first_rule"], counts)]
        credit = np.maximum(rules["adjusted"], 0) * np.repeat(self.nodes["gain"], counts)
        return self.gain_by_column(columns) + np.bincount(rules["column"], credit, columns)

    def with_nodes(self, **columns: Any) -> "Tree":
        """Return a copy with these fields of its nodes replaced."""
        nodes = self.nodes.copy()
        for name, values in columns.items():
            nodes[name] = values
        return replace(self, nodes=nodes)

    def pruned(self, as_leaf: Flags, reason: StopReason = StopReason.PRUNED) -> "Tree":
        """Return the tree with the marked nodes made leaves, and the nodes below them dropped."""
        nodes = self.nodes.copy()
        _make_leaves(nodes, as_leaf & ~self.is_leaf, reason)
        return replace(self, nodes=nodes).keeping(~self.below(as_leaf))

    def first_splits(self, count: int) -> "Tree":
        """Return the tree as it was after this many splits."""
        later = self.split_order[count:]
        if not len(later):
            return self
        # Children are appended in the order of splitting, so that tree is the start of this one.
        size = self.nodes["first_child"][later[0]]
        nodes = self.nodes[:size].copy()
        _make_leaves(nodes, later[later < size], StopReason.PRUNED)
        return self._of_nodes(nodes, self.value[:size])

    def keeping(self, kept: Flags) -> "Tree":
        """Return the tree of the `kept` nodes, none of which may point to a dropped one."""
        new_ids = np.cumsum(kept) - 1
        nodes = self.nodes[kept]
        nodes["parent"][1:] = new_ids[nodes["parent"][1:]]
        nodes["first_child"] = np.where(nodes["child_count"] > 0, new_ids[nodes["first_child"]], 0)
        return self._of_nodes(nodes, self.value[kept])

    def _of_nodes(self, nodes: Records, value: Floats) -> "Tree":
        """Return the tree of these nodes, with only those of this tree's rules that they use."""
        rules = _repack(self.rules, nodes, "rule")
        cuts, branches = _repack(self.cuts, rules, "cut"), _repack(self.branches, rules, "branch")
        return Tree(nodes, value, rules, cuts, branches)


def _make_leaves(nodes: Records, cut: Flags | Ints, reason: StopReason) -> None:
    for field in ("first_child", "child_count", "rule_count", "fallback", "gain", "mark"):
        nodes[field][cut] = 0
    nodes["stop"][cut] = reason


def _repack(items: NDArray[Any], owners: Records, name: str) -> NDArray[Any]:
    """Keep only the items in the owners' runs, and point the owners at their new places."""
    kept = items[run_members(owners[f"first_{name}"], owners[f"{name}_count"])]
    owners[f"first_{name}"] = run_starts(owners[f"{name}_count"])
    return kept
