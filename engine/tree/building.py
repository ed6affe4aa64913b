"""Builds a tree from nodes held as Python objects, and joins one tree onto another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from engine.data.schema import Schema
from engine.native.arrays import Floats, Records, run_starts
from engine.tree.level_table import FULL, LevelTable
from engine.tree.structure import NODE, RULE, Rule, Split, StopReason, Tree


@dataclass(slots=True)
class NodeSpec:
    """One node of a tree that is being built in Python. The fields are those of NODE."""

    parent: int
    depth: int
    rows: float
    weight: float
    impurity: float
    value: Floats
    stop: StopReason = StopReason.NONE
    first_child: int = 0
    split: Split | None = None


def assemble_tree(specs: list[NodeSpec]) -> Tree:
    """Pack nodes into a `Tree`. Each node's children must be next to each other in the list."""
    nodes = np.zeros(len(specs), NODE)
    for field in ("parent", "depth", "rows", "weight", "impurity", "stop", "first_child"):
        nodes[field] = [getattr(spec, field) for spec in specs]
    splits = [spec.split for spec in specs if spec.split]
    return _packed(nodes, np.array([spec.value for spec in specs]), splits)


def with_splits(tree: Tree, change: Callable[[Split], Split]) -> Tree:
    """Return the tree with each split changed into another that has the same children."""
    splits = [change(tree.split(node)) for node in np.flatnonzero(~tree.is_leaf).tolist()]
    return _packed(tree.nodes.copy(), tree.value, splits)


def _packed(nodes: Records, value: Floats, splits: list[Split]) -> Tree:
    """Make a tree of nodes that know their first child, and the splits of the inner ones."""
    inner = nodes["first_child"] > 0
    nodes["child_count"][inner] = [split.children for split in splits]
    nodes["rule_count"][inner] = [len(split.rules) for split in splits]
    nodes["fallback"][inner] = [split.fallback for split in splits]
    nodes["gain"][inner] = [split.gain for split in splits]
    nodes["first_rule"] = run_starts(nodes["rule_count"])

    listed = [rule for split in splits for rule in split.rules]
    rules = np.zeros(len(listed), RULE)
    for field in ("column", "agreement", "adjusted"):
        rules[field] = [getattr(rule, field) for rule in listed]
    stored = [_stored(rule) for rule in listed]
    rules["on_category"] = [form for form, _ in stored]
    rules["cut_count"] = [len(rule.cuts or ()) for rule in listed]
    rules["branch_count"] = [len(run) for _, run in stored]
    rules["first_cut"] = run_starts(rules["cut_count"])
    rules["first_branch"] = run_starts(rules["branch_count"])
    cuts = np.fromiter(chain.from_iterable(rule.cuts or () for rule in listed), np.float64)
    branches = np.fromiter(chain.from_iterable(run for _, run in stored), np.int32)
    return Tree(nodes, value, rules, cuts, branches)


def _stored(rule: Rule) -> tuple[int, Sequence[int]]:
    """Return the rule's `on_category` field and its run of branches."""
    if isinstance(rule.branches, LevelTable):
        form, run = rule.branches.to_run()
        return form, run.tolist()
    return FULL if rule.cuts is None else 0, rule.branches


def grafted(tree: Tree, leaf: int, branch: Tree) -> Tree:
    """Return the tree with `branch`'s root in the leaf's place, and its other nodes appended."""
    places = np.append(leaf, np.arange(len(branch) - 1) + len(tree))
    added, rules = branch.nodes.copy(), branch.rules.copy()
    added["parent"] = np.append(tree.nodes["parent"][leaf], places[added["parent"][1:]])
    added["first_child"] = np.where(branch.is_leaf, 0, places[added["first_child"]])
    added["first_rule"] += len(tree.rules)
    added["depth"] += tree.nodes["depth"][leaf]
    rules["first_cut"] += len(tree.cuts)
    rules["first_branch"] += len(tree.branches)
    nodes = np.append(tree.nodes, added[1:])
    nodes[leaf] = added[0]
    return Tree(
        nodes,
        np.vstack([tree.value, branch.value[1:]]),
        np.append(tree.rules, rules),
        np.append(tree.cuts, branch.cuts),
        np.append(tree.branches, branch.branches),
    )


def with_levels_of(tree: Tree, old: Schema, new: Schema) -> Tree:
    """Return the same tree for columns that have further levels, which count as missing values."""

    def change(split: Split) -> Split:
        return split._replace(rules=tuple(_with_levels_of(rule, old, new) for rule in split.rules))

    return with_splits(tree, change)


def _with_levels_of(rule: Rule, old: Schema, new: Schema) -> Rule:
    if rule.cuts is not None:
        return rule
    before, after = old.columns[rule.column].levels, new.columns[rule.column].levels
    places = {level: at for at, level in enumerate(after)}
    children = rule.answers_by_level(len(before))
    table = LevelTable.listing([places[level] for level in before], children, len(after))
    return rule._replace(branches=table)
