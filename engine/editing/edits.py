"""Editing a tree by hand, in a way that can be replayed on another tree.

An edit finds its node by the splits that lead there, given as column and level names. If a setting
or the rows change and the new tree has other splits, those on the edit's path are made again.
"""

from collections.abc import Iterable
from copy import copy
from itertools import pairwise
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from engine import progress
from engine.caching import cached_property
from engine.data.schema import Column, Schema
from engine.data.training import Training
from engine.errors import InputError
from engine.grow.multiway.splitter import SplitCandidate, Splitter
from engine.models.single_tree import SingleTree, as_limit
from engine.native.arrays import Flags
from engine.tree.building import grafted
from engine.tree.routing import NodeRows, all_rows, assign_leaves, rows_at_node
from engine.tree.structure import NO_ANSWER, SPREAD, Mark, Rule, StopReason, Tree


class NamedSplit(msgspec.Struct, frozen=True):
    """Describes a split by the names of its column and levels, which outlast their codes."""

    column: str
    scale: str
    cuts: tuple[float, ...] | None
    groups: tuple[tuple[str, ...], ...]  # the levels of each child, if the column has levels
    children: int
    missing_child: int | None = msgspec.field(name="gap_child")

    @classmethod
    def of(cls, candidate: SplitCandidate, schema: Schema) -> "NamedSplit":
        """Describe a split candidate with the schema's names."""
        rule = candidate.rule
        column = schema.columns[rule.column]
        groups = _level_groups(rule, column, candidate.children) if column.has_levels else ()
        return cls(
            column.name,
            column.scale,
            rule.cuts,
            groups,
            candidate.children,
            candidate.missing_child,
        )

    def candidate(self, schema: Schema) -> SplitCandidate:
        """Translate the split into a schema's codes, or raise `InputError` if it cannot be."""
        found: list[tuple[str, str]] = [(c.name, c.scale) for c in schema.columns]
        if (self.column, self.scale) not in found:
            raise InputError(f"“{self.column}” is no longer an input of the same kind")
        at = found.index((self.column, self.scale))
        column = schema.columns[at]
        if self.cuts is None:
            rule = Rule(at, None, self._children_of(column))
            if not rule.branches:
                raise InputError(f"“{self.column}” has no values left")
        else:
            rule = Rule(at, self.cuts, tuple(range(len(self.cuts) + 1)))
            # The cuts of an ordered column lie between the codes of its levels, which can change.
            if self.groups and _level_groups(rule, column, self.children) != self.groups:
                rule = Rule(at, self._cuts_between_groups(column), rule.branches)
        return SplitCandidate(rule, self.children, self.missing_child)

    def _children_of(self, column: Column) -> tuple[int, ...]:
        """Return the child of each of the column's levels, or `NO_ANSWER` for a new level."""
        child_of = {level: child for child, group in enumerate(self.groups) for level in group}
        return tuple(child_of.get(level, NO_ANSWER) for level in column.levels)

    def _cuts_between_groups(self, column: Column) -> tuple[float, ...]:
        """Return the cuts that still part the same levels, or raise `InputError` if none do."""
        children = np.array(self._children_of(column))
        codes = np.flatnonzero(children != NO_ANSWER)
        steps = np.diff(children[codes], prepend=0)
        cuts = codes[np.flatnonzero(steps) - 1] + 0.5
        if not np.isin(steps, (0, 1)).all() or steps[:1].any() or len(cuts) != len(self.cuts or ()):
            raise InputError(f"the levels of “{self.column}” or their order have changed")
        return tuple(cuts.tolist())


def _level_groups(rule: Rule, column: Column, children: int) -> tuple[tuple[str, ...], ...]:
    """Return the names of the levels that a rule sends to each child."""
    answers = rule.answers_by_level(len(column.levels)).tolist()
    groups: list[list[str]] = [[] for _ in range(children)]
    for level, child in zip(column.levels, answers, strict=True):
        if child != NO_ANSWER:
            groups[child].append(level)
    return tuple(map(tuple, groups))


SplitPath = tuple[tuple[NamedSplit, int], ...]  # each split from the root, and the child taken


class Edit(msgspec.Struct, frozen=True):
    """One change to the node at the end of `path`: make it a leaf, split it, or grow below it."""

    path: SplitPath
    action: Literal["leaf", "split", "grow"]
    split: NamedSplit | None = msgspec.field(default=None, name="question")
    # How many levels to grow below the node. None means no limit for "grow", and no growing for
    # "split".
    levels: int | None = None


class MaskedTree(NamedTuple):
    """Holds a grown tree, and marks the nodes that pruning has made leaves."""

    tree: Tree
    pruned: Flags


def missing_versus_present(at: int, column: Column) -> Rule:
    """Return a rule that sends every value to the first child, and missing ones to neither.

    The split's `missing_child` then sends those to the second child.
    """
    if column.scale == "category" and column.levels:
        return Rule(at, None, (0,) * len(column.levels))
    return Rule(at, (), (0,))


def candidate_at(tree: Tree, node: int, splitter: Splitter) -> SplitCandidate:
    """Return a node's existing split in the form of a split candidate."""
    rule = tree.split_rule(node)
    children = len(tree.children(node))
    fallback = int(tree.nodes["fallback"][node])
    # A side for missing values is part of the candidate only if the split search chose it.
    was_chosen = fallback != SPREAD and (
        not splitter.skips_missing or fallback not in rule.branches
    )
    return SplitCandidate(rule, children, fallback if was_chosen else None)


def path_to(tree: Tree, node: int, splitter: Splitter) -> SplitPath:
    """Return the named splits that lead from the root to the node."""
    schema = splitter.training.schema
    return tuple(
        (
            NamedSplit.of(candidate_at(tree, parent, splitter), schema),
            tree.children(parent).index(child),
        )
        for parent, child in pairwise(tree.path_to(node))
    )


def edits_making(tree: Tree, splitter: Splitter) -> tuple[Edit, ...]:
    """Return the edits that turn any tree on the splitter's rows into this one."""
    schema = splitter.training.schema
    return tuple(
        Edit(
            path_to(tree, node, splitter),
            "split",
            NamedSplit.of(candidate_at(tree, node, splitter), schema),
        )
        for node in tree.split_order.tolist()
    )


def _has_split(tree: Tree, node: int, candidate: SplitCandidate) -> bool:
    return (
        len(tree.children(node)) == candidate.children and tree.split_rule(node) == candidate.rule
    )


def nearest_node(tree: Tree, schema: Schema, path: SplitPath) -> int:
    """Follow the path while the tree has the same splits, and return the node reached."""
    node = 0
    for split, child in path:
        try:
            if not _has_split(tree, node, split.candidate(schema)):
                break
        except InputError:
            break
        node = tree.children(node)[child]
    return node


class TreeEditor:
    """Applies edits to a tree, using a model's algorithm and settings on the given rows."""

    def __init__(self, model: SingleTree, training: Training) -> None:
        self._model = model
        self._training = training

    @cached_property
    def _splitter(self) -> Splitter:
        return self._model.splitter(self._training)

    def grow_unedited(self) -> MaskedTree:
        """Grow the tree that the model's settings give on these rows."""
        return MaskedTree(*self._model.grown(self._splitter, all_rows(len(self._training.target))))

    def apply(self, masked: MaskedTree, edits: Iterable[Edit]) -> tuple[MaskedTree, list[str]]:
        """Make the edits in turn. Return the tree, and the reason for each edit that failed."""
        failures = []
        for edit in edits:
            progress.report(0.0)
            try:
                with progress.portion(0, 0):
                    masked = self._apply_one(masked, edit)
            except InputError as error:
                failures.append(str(error))
        return masked, failures

    def _apply_one(self, given: MaskedTree, edit: Edit) -> MaskedTree:
        """Follow an edit's path, making any split that the tree lacks, and then make the edit."""
        masked = given
        node = 0
        schema = self._training.schema
        for split, child in edit.path:
            tree, pruned = masked
            candidate = split.candidate(schema)
            if edit.action == "leaf" and (tree.is_leaf[node] or pruned[node]):
                return given  # the tree already ends above the node
            if not _has_split(tree, node, candidate):
                masked = self._split_node(masked, node, candidate)
                masked = self._grow_below(masked, node, self._model, depth_origin=0)
            elif pruned[node]:
                # Restore this one split, and keep what lies below its children pruned.
                pruned = pruned.copy()
                pruned[node] = False
                pruned[tree.children(node)] = True
                masked = MaskedTree(_marked_by_hand(tree, node), pruned)
            node = masked.tree.children(node)[child]
        if edit.action == "leaf":
            tree, pruned = _cut_below(masked, np.arange(len(masked.tree)) == node)
            return MaskedTree(_marked_by_hand(tree, node), pruned)
        if edit.split:
            masked = self._split_node(masked, node, edit.split.candidate(schema))
            if edit.levels is None:
                return masked
        model = copy(self._model).set_params(max_depth=edit.levels)
        return self._grow_below(masked, node, model, int(masked.tree.nodes["depth"][node]))

    def _split_node(self, masked: MaskedTree, node: int, candidate: SplitCandidate) -> MaskedTree:
        """Replace whatever is below the node by this split, with leaves for its children."""
        tree, pruned = _cut_below(masked, np.arange(len(masked.tree)) == node)
        node_rows = rows_at_node(tree, assign_leaves(tree, self._training.features), node)
        if not len(node_rows.rows):
            raise InputError("no training row reaches its node")
        splitter = self._splitter
        samples = splitter.samples(node_rows)
        split = splitter.complete_split(samples, splitter.score_split(samples, candidate))
        stump = splitter.split_once(samples, split)
        tree, pruned = _graft(
            MaskedTree(tree, pruned), node, MaskedTree(stump, np.zeros(len(stump), bool))
        )
        return MaskedTree(_marked_by_hand(tree, node), pruned)

    def _grow_below(
        self, masked: MaskedTree, node: int, model: SingleTree, depth_origin: int
    ) -> MaskedTree:
        """Grow the leaves at or below the node. The depth limit counts from `depth_origin`."""
        is_node = np.arange(len(masked.tree)) == node
        masked = _cut_below(masked, masked.pruned & (is_node | masked.tree.below(is_node)))
        tree = masked.tree
        is_node = np.arange(len(tree)) == node
        depths = tree.nodes["depth"] - depth_origin
        is_open = (is_node | tree.below(is_node)) & tree.is_leaf & (tree.nodes["rows"] > 0)
        splitter = self._splitter if model is self._model else model.splitter(self._training)
        rows, leaves, shares = assign_leaves(tree, self._training.features)
        for leaf in np.flatnonzero(is_open).tolist():
            if masked.tree.leaf_count - tree.leaf_count >= as_limit(model.max_leaf_nodes):
                break
            node_rows = NodeRows(rows[leaves == leaf], shares[leaves == leaf])
            branch = MaskedTree(*model.grown(splitter, node_rows, int(depths[leaf])))
            masked = _graft(masked, leaf, branch)
        return MaskedTree(_marked_by_hand(masked.tree, node), masked.pruned)


def _cut_below(masked: MaskedTree, as_leaf: Flags) -> MaskedTree:
    """Make the marked nodes leaves, and remove what is below them.

    Children are numbered after their parents, so a single cut node and its ancestors keep their
    numbers.
    """
    kept = ~masked.tree.below(as_leaf)
    return MaskedTree(
        masked.tree.pruned(as_leaf, StopReason.BY_HAND), (masked.pruned & ~as_leaf)[kept]
    )


def _graft(masked: MaskedTree, leaf: int, branch: MaskedTree) -> MaskedTree:
    """Put a branch in the place of a leaf."""
    pruned = np.append(masked.pruned, branch.pruned[1:])
    pruned[leaf] = branch.pruned[0]
    return MaskedTree(grafted(masked.tree, leaf, branch.tree), pruned)


def _marked_by_hand(tree: Tree, node: int) -> Tree:
    return tree.with_nodes(
        mark=np.where(np.arange(len(tree)) == node, Mark.BY_HAND, tree.nodes["mark"])
    )
