"""Other trees that are nearly as good as the best, each on another set of columns.

A tree that only shifts a threshold is no real alternative. So the search is repeated with one of a
good tree's columns left out, and then with one more left out from each tree that this finds.
"""

from collections import deque
from collections.abc import Sequence

from engine import progress
from engine.grow.optimal.rows import Node, SearchRows, columns_of
from engine.grow.optimal.search import SearchLimits, TreeSearch

_SEARCHES_PER_TREE = 2
_BUDGETS = 4  # all the searches together may take this many times the steps of one fit


def good_trees(
    table: SearchRows,
    limits: SearchLimits,
    columns: Sequence[int],
    known: Node | None,
    count: int,
    tolerance: float,
    required: int | None,
) -> list[Node]:
    """Return up to `count` trees, the best first. `known` is a good tree on any of the columns.

    A tree is good enough if it loses at most `tolerance` times a single leaf's loss more than the
    best one on these columns.
    """
    searches = _SEARCHES_PER_TREE * count
    share = limits._replace(steps=limits.steps * min(1, _BUDGETS / searches))
    margin = tolerance * table.leaf_loss(table.all) + 2 * table.tie
    used = columns_of(known)
    if not (used <= {*columns} and (required is None or required in used)):
        with progress.portion(0, 0.2):
            known = TreeSearch(table, limits, columns, required).best_tree(None)
    if not known:
        return []
    found = {columns_of(known): (table.loss_of(known, table.all), known)}
    waiting = deque(frozenset([at]) for at in sorted(columns_of(known) - {required}))
    seen, done = set(waiting), 0
    while waiting and done < searches and len(found) < count:
        banned = waiting.popleft()
        ceiling = min(loss for loss, _ in found.values()) + margin
        if not (others := [at for at in columns if at not in banned]):
            continue
        with progress.portion(0.2, 1), progress.part(done, searches):
            tree = TreeSearch(table, share, others, required).best_tree(None, ceiling)
        done += 1
        if not tree or (loss := table.loss_of(tree, table.all)) > ceiling:
            continue
        if loss < found.get(columns_of(tree), (ceiling + 1,))[0]:
            found[columns_of(tree)] = loss, tree
        for further in (banned | {at} for at in sorted(columns_of(tree) - {required})):
            if further not in seen:
                seen.add(further)
                waiting.append(further)
    ranked = sorted(found.values(), key=lambda one: one[0])
    return [tree for loss, tree in ranked if loss <= ranked[0][0] + margin]
