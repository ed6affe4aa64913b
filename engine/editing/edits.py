"""Changing a tree by hand, in a way that outlives the tree.

An edit names its node by the questions that lead there, in the table's own words. When a setting
or the rows change and the new tree asks other questions, those on the way are put back.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from engine import progress
from engine.data.schema import Column, Schema
from engine.data.training import Training
from engine.errors import InputError
from engine.grow.multiway.splitter import SplitCandidate, Splitter
from engine.models.single_tree import SingleTree, as_limit
from engine.native.arrays import Flags
from engine.tree.building import grafted
from engine.tree.routing import NodeRows, all_rows, assign_leaves, rows_at_node
from engine.tree.structure import NO_ANSWER, SPREAD, Mark, Rule, StopReason, Tree


@dataclass(frozen=True)
class NamedSplit:
    """A split, by names rather than codes."""

    column: str
    scale: str
    cuts: tuple[float, ...] | None
    groups: tuple[tuple[str, ...], ...]  # of a category, each child's levels
    children: int
    missing_child: int | None

    @classmethod
    def of(cls, candidate: SplitCandidate, schema: Schema) -> "NamedSplit":
        rule, column = candidate.rule, schema.columns[candidate.rule.column]
        groups: list[list[str]] = [[] for _ in range(candidate.children * (rule.cuts is None))]
        for level, child in zip(column.levels, rule.branches, strict=False):
            if groups and child != NO_ANSWER:
                groups[child].append(level)
        named = tuple(map(tuple, groups))
        return cls(
            column.name, column.scale, rule.cuts, named, candidate.children, candidate.missing_child
        )

    def candidate(self, schema: Schema) -> SplitCandidate:
        found: list[tuple[str, str]] = [(c.name, c.scale) for c in schema.columns]
        if (self.column, self.scale) not in found:
            raise InputError(f"“{self.column}” is no longer an input of the same kind")
        at = found.index((self.column, self.scale))
        if self.cuts is None:
            child_of = {level: child for child, group in enumerate(self.groups) for level in group}
            branches = tuple(child_of.get(level, NO_ANSWER) for level in schema.columns[at].levels)
        else:
            branches = tuple(range(len(self.cuts) + 1))
        if not branches:
            raise InputError(f"“{self.column}” has no values left")
        return SplitCandidate(Rule(at, self.cuts, branches), self.children, self.missing_child)


SplitPath = tuple[tuple[NamedSplit, int], ...]  # each question on the way, and the child taken


@dataclass(frozen=True)
class Edit:
    path: SplitPath
    action: Literal["leaf", "split", "grow"]
    question: NamedSplit | None = None  # to split by
    levels: int | None = None  # how far to grow below the node; after a split, None is not at all


class MaskedTree(NamedTuple):
    tree: Tree
    pruned: Flags


def missing_versus_present(at: int, column: Column) -> Rule:
    """Every value goes to the first child, which leaves the second for the gaps."""
    if column.scale == "category" and column.levels:
        return Rule(at, None, (0,) * len(column.levels))
    return Rule(at, (), (0,))


def candidate_at(tree: Tree, node: int, splitter: Splitter) -> SplitCandidate:
    """The node's split as it might have been offered."""
    rule, children = tree.split_rule(node), len(tree.children(node))
    fallback = int(tree.nodes["fallback"][node])
    was_chosen = fallback != SPREAD and (
        not splitter.skips_missing or fallback not in rule.branches
    )
    return SplitCandidate(rule, children, fallback if was_chosen else None)


def path_to(tree: Tree, node: int, splitter: Splitter) -> SplitPath:
    schema = splitter.training.schema
    return tuple(
        (
            NamedSplit.of(candidate_at(tree, parent, splitter), schema),
            tree.children(parent).index(child),
        )
        for parent, child in pairwise(tree.path_to(node))
    )


def _asks(tree: Tree, node: int, candidate: SplitCandidate) -> bool:
    return (
        len(tree.children(node)) == candidate.children and tree.split_rule(node) == candidate.rule
    )


def nearest_node(tree: Tree, schema: Schema, path: SplitPath) -> int:
    """As far along the path as this tree asks the same questions."""
    node = 0
    for question, child in path:
        try:
            if not _asks(tree, node, question.candidate(schema)):
                break
        except InputError:
            break
        node = tree.children(node)[child]
    return node


class TreeEditor:
    """Makes edits with a model's algorithm and settings, on these rows."""

    def __init__(self, model: SingleTree, training: Training) -> None:
        self._model, self._training = model, training

    @cached_property
    def _splitter(self) -> Splitter:
        return self._model.splitter(self._training)

    def automatic(self) -> MaskedTree:
        return MaskedTree(*self._model.grown(self._splitter, all_rows(len(self._training.target))))

    def replayed(self, shape: MaskedTree, edits: Iterable[Edit]) -> tuple[MaskedTree, list[str]]:
        """Also says why, of each edit that cannot be made on these rows."""
        edit_failures = []
        for edit in edits:
            progress.report(0.0)
            try:
                with progress.portion(0, 0):
                    shape = self._edited(shape, edit)
            except InputError as error:
                edit_failures.append(str(error))
        return shape, edit_failures

    def _edited(self, given: MaskedTree, edit: Edit) -> MaskedTree:
        shape, node, schema = given, 0, self._training.schema
        for question, child in edit.path:
            (tree, pruned), candidate = shape, question.candidate(schema)
            if edit.action == "leaf" and (tree.is_leaf[node] or pruned[node]):
                return given  # the tree already stops short of it
            if not _asks(tree, node, candidate):
                shape = self._grown(self._split(shape, node, candidate), node, self._model, 0)
            elif pruned[node]:
                pruned = pruned.copy()
                pruned[node], pruned[tree.children(node)] = False, True
                shape = MaskedTree(_marked(tree, node), pruned)
            node = shape.tree.children(node)[child]
        if edit.action == "leaf":
            tree, pruned = _cut(shape, np.arange(len(shape.tree)) == node)
            return MaskedTree(_marked(tree, node), pruned)
        if edit.question:
            shape = self._split(shape, node, edit.question.candidate(schema))
            if edit.levels is None:
                return shape
        model = copy(self._model).set_params(max_depth=edit.levels)
        return self._grown(shape, node, model, int(shape.tree.nodes["depth"][node]))

    def _split(self, shape: MaskedTree, node: int, candidate: SplitCandidate) -> MaskedTree:
        """Whatever grew below the node gives way to leaves."""
        tree, pruned = _cut(shape, np.arange(len(shape.tree)) == node)
        portion = rows_at_node(tree, assign_leaves(tree, self._training.features), node)
        if not len(portion.rows):
            raise InputError("no training row reaches its node")
        splitter, samples = self._splitter, self._splitter.samples(portion)
        split = splitter.complete_split(samples, splitter.score_split(samples, candidate))
        stump = splitter.split_once(samples, split)
        tree, pruned = _joined(
            MaskedTree(tree, pruned), node, MaskedTree(stump, np.zeros(len(stump), bool))
        )
        return MaskedTree(_marked(tree, node), pruned)

    def _grown(
        self, shape: MaskedTree, node: int, model: SingleTree, counted_from: int
    ) -> MaskedTree:
        """Grow the leaves at or below the node. Their depth is counted from the one given."""
        here = np.arange(len(shape.tree)) == node
        shape = _cut(shape, shape.pruned & (here | shape.tree.below(here)))
        tree, here = shape.tree, np.arange(len(shape.tree)) == node
        depths = tree.nodes["depth"] - counted_from
        is_open = (here | tree.below(here)) & tree.is_leaf & (tree.nodes["rows"] > 0)
        splitter = self._splitter if model is self._model else model.splitter(self._training)
        rows, leaves, shares = assign_leaves(tree, self._training.features)
        for leaf in np.flatnonzero(is_open).tolist():
            if shape.tree.leaf_count - tree.leaf_count >= as_limit(model.max_leaf_nodes):
                break
            portion = NodeRows(rows[leaves == leaf], shares[leaves == leaf])
            shape = _joined(
                shape, leaf, MaskedTree(*model.grown(splitter, portion, int(depths[leaf])))
            )
        return MaskedTree(_marked(shape.tree, node), shape.pruned)


def _cut(shape: MaskedTree, as_leaf: Flags) -> MaskedTree:
    """What goes comes after the node that is cut, so it and its ancestors keep their ids."""
    kept = ~shape.tree.below(as_leaf)
    return MaskedTree(
        shape.tree.pruned(as_leaf, StopReason.BY_HAND), (shape.pruned & ~as_leaf)[kept]
    )


def _joined(shape: MaskedTree, leaf: int, branch: MaskedTree) -> MaskedTree:
    pruned = np.append(shape.pruned, branch.pruned[1:])
    pruned[leaf] = branch.pruned[0]
    return MaskedTree(grafted(shape.tree, leaf, branch.tree), pruned)


def _marked(tree: Tree, node: int) -> Tree:
    return tree.with_nodes(
        mark=np.where(np.arange(len(tree)) == node, Mark.BY_HAND, tree.nodes["mark"])
    )
