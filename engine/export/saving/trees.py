"""The saved form of one tree.

Compiled kernels follow a tree's indexes without checking them, so every index that comes from a
file is checked here.
"""

import msgspec
import numpy as np

from engine.data.schema import Schema
from engine.export.saving.envelope import SavedRecord, require, require_finite
from engine.native.arrays import Floats, Ints, run_members, run_starts
from engine.tree.level_table import FULL, LISTED
from engine.tree.structure import NO_ANSWER, NODE, RULE, SPREAD, Mark, StopReason, Tree

_INTEGER_FIELDS = ("first_child", "child_count", "rule_count", "fallback", "stop", "mark")
_FLOAT_FIELDS = ("rows", "weight", "impurity", "gain")
_RULE_FIELDS = ("column", "on_category", "cut_count", "branch_count", "agreement", "adjusted")


class SavedTree(SavedRecord, frozen=True):
    """A tree as parallel lists: first those with an entry for each node, then for each rule.

    The rules, cuts and branches of each node follow those of the node before it. A rule whose
    `on_category` is LISTED has a branch for each of its `levels`, and a last one for all others.
    Version 1 has no `levels`, and gives every rule on a category a full table.
    """

    first_child: Ints
    child_count: Ints
    rule_count: Ints
    fallback: Ints
    stop: Ints
    mark: Ints
    rows: Floats
    weight: Floats
    impurity: Floats  # empty in a boosted tree
    gain: Floats
    value: Floats  # each node's outputs in turn
    column: Ints
    on_category: Ints
    cut_count: Ints
    branch_count: Ints
    agreement: Floats
    adjusted: Floats
    cuts: Floats
    branches: Ints
    levels: Ints | None = None

    @classmethod
    def of(cls, tree: Tree) -> "SavedTree":
        """Make the record of a tree."""
        # This copy has no unused rules, cuts or branches.
        tree = tree.keeping(np.ones(len(tree), bool))
        lists = {name: tree.nodes[name] for name in (*_INTEGER_FIELDS, *_FLOAT_FIELDS)}
        lists |= {name: tree.rules[name] for name in _RULE_FIELDS}
        if np.isnan(lists["impurity"]).all():
            lists["impurity"] = np.zeros(0)
        halves = np.where(tree.rules["on_category"] == LISTED, tree.rules["branch_count"] // 2, 0)
        firsts, runs = tree.rules["first_branch"], tree.branches.astype(np.int64)
        lists["branch_count"] = tree.rules["branch_count"] - halves
        lists["branches"] = runs[run_members(firsts + halves, lists["branch_count"])]
        lists["levels"] = runs[run_members(firsts, np.maximum(halves - 1, 0))]
        return cls(**lists, value=tree.value.ravel(), cuts=tree.cuts)

    def _from_version_1(self) -> "SavedTree":
        forms = np.where(self.on_category, FULL, 0)
        return msgspec.structs.replace(self, on_category=forms, levels=np.zeros(0, np.int64))

    def restored(self, schema: Schema, outputs: int) -> Tree:
        """Rebuild the tree. Raise ValueError if it is malformed or does not fit the columns."""
        if self.levels is None:
            return self._from_version_1().restored(schema, outputs)
        count = len(self.child_count)
        require(count, "a tree has no nodes")
        nodes, rules = np.zeros(count, NODE), np.zeros(len(self.column), RULE)
        for records, names in ((nodes, (*_INTEGER_FIELDS, *_FLOAT_FIELDS)), (rules, _RULE_FIELDS)):
            for name in names:
                given = getattr(self, name)
                if name == "impurity" and not len(given):
                    given = np.full(count, np.nan)
                require(given.shape == records.shape, f"a tree’s {name} has the wrong length")
                records[name] = given
                require(given.dtype.kind == "f" or records[name] == given, f"a {name} is too large")
        require(self.value.shape == (count * outputs,), "a tree’s value has the wrong length")
        require_finite(self.value, self.rows, self.weight, self.gain, self.agreement, self.adjusted)
        require((self.rows >= 0) & (self.weight >= 0), "a node has a negative size")
        require(
            np.isin(self.stop, list(StopReason)) & np.isin(self.mark, list(Mark)),
            "unknown stop or mark",
        )
        nodes["parent"], nodes["depth"] = self._parents_and_depths()
        level_counts = self._level_counts(schema)
        self._check_rules(level_counts)
        rules["branch_count"], branches = self._with_levels(self.levels, level_counts)
        nodes["first_rule"] = run_starts(self.rule_count)
        rules["first_cut"] = run_starts(self.cut_count)
        rules["first_branch"] = run_starts(rules["branch_count"])
        value = self.value.reshape(count, outputs)
        return Tree(nodes, value, rules, self.cuts, branches.astype(np.int32))

    def _with_levels(self, levels: Ints, level_counts: Ints) -> tuple[Ints, Ints]:
        """Return each rule's length and all the branches, as `Tree` stores them.

        There, a LISTED rule's run begins with its levels and its column's number of levels.
        """
        is_list = self.on_category == LISTED
        listed, totals = self.branch_count[is_list] - 1, level_counts[is_list]
        require(levels.shape == (listed.sum(),), "a tree’s level counts do not add up")
        is_known = (levels >= 0) & (levels < totals.repeat(listed))
        require(is_known, "a rule lists a level that is not there")
        owners = np.arange(len(listed)).repeat(listed)
        require((np.diff(levels) > 0) | (np.diff(owners) > 0), "a rule’s levels are out of order")
        fronts = np.insert(levels, listed.cumsum(), totals)
        places = run_starts(self.branch_count)[is_list].repeat(listed + 1)
        lengths = np.where(is_list, 2 * self.branch_count, self.branch_count)
        return lengths, np.insert(self.branches, places, fronts)

    def _parents_and_depths(self) -> tuple[Ints, list[int]]:
        """Check that the nodes form a tree, and return each node's parent and depth."""
        count, inner = len(self.child_count), np.flatnonzero(self.child_count)
        firsts, sizes = self.first_child[inner], self.child_count[inner]
        require(firsts > inner, "a tree has a cycle, or a child comes before its parent")
        require((sizes > 0) & (sizes.sum() == count - 1), "a tree’s children do not add up")
        children = run_members(firsts, sizes)
        require(np.sort(children) == np.arange(1, count), "a node has two parents, or none")
        parents, depths = np.full(count, -1), [0]
        parents[children] = np.repeat(inner, sizes)
        for parent in parents[1:].tolist():
            depths.append(depths[parent] + 1)
        fallback = self.fallback[inner]
        require(
            (fallback >= SPREAD) & (fallback < sizes),
            "missing values go to a child that is not there",
        )
        below = np.bincount(parents[1:], self.weight[1:], count)[inner]
        is_shared = (below > 0) & (self.weight[inner] > 0)
        require(
            is_shared | (fallback != SPREAD), "missing values are spread over children of no weight"
        )
        return parents, depths

    def _level_counts(self, schema: Schema) -> Ints:
        """Return the number of levels in each rule's column."""
        known = (self.column >= 0) & (self.column < len(schema.columns))
        require(known, "a rule is on a column that is not there")
        return np.array([len(schema.columns[at].levels) for at in self.column.tolist()], np.int64)

    def _check_rules(self, level_counts: Ints) -> None:
        """Check that every rule sends every value to an existing child, or to none."""
        runs = {
            "rule": (self.rule_count, self.column),
            "cut": (self.cut_count, self.cuts),
            "branch": (self.branch_count, self.branches),
        }
        for name, (counts, items) in runs.items():
            is_whole = (counts >= 0).all() and (counts.sum(),) == items.shape
            require(is_whole, f"a tree’s {name} counts do not add up")
        require(
            (self.rule_count > 0) == (self.child_count > 0), "a split has no rule, or a leaf one"
        )
        require(np.isin(self.on_category, (0, FULL, LISTED)), "a rule is of an unknown form")
        least = np.where(self.on_category == LISTED, 1, level_counts)
        is_table = (level_counts > 0) & (self.branch_count >= least) & (self.cut_count == 0)
        is_complete = np.where(self.on_category, is_table, self.branch_count == self.cut_count + 1)
        require(is_complete, "a rule has no branch for some values")
        children = np.repeat(np.repeat(self.child_count, self.rule_count), self.branch_count)
        is_there = (self.branches >= NO_ANSWER) & (self.branches < children)
        require(is_there, "a branch leads to a child that is not there")
        owners = np.repeat(np.arange(len(self.column)), self.cut_count)
        require(~np.isnan(self.cuts), "a threshold is not a number")
        require(
            (self.cuts[1:] >= self.cuts[:-1]) | (np.diff(owners) > 0), "thresholds are out of order"
        )
