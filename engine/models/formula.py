"""What a fitted model computes, in the terms that SHAP and the code exports share.

Raw scores are a start, plus trees, plus weighted products of hinges. A link turns them into
chances, or leaves them as they are.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from engine.native.arrays import Floats
from engine.splines.terms import Term
from engine.tree.stepwise import most_probable_class
from engine.tree.structure import SPREAD, Tree

Link = Literal["identity", "logistic", "softmax"]


@dataclass(frozen=True, eq=False)
class FormulaTree:
    tree: Tree  # its values are added to the scores from `output` on
    output: int = 0
    # What a vote for each class adds. Only a tree that spreads rows has to vote row by row.
    votes: Floats | None = None

    @classmethod
    def voting(cls, tree: Tree, votes: Floats) -> "FormulaTree":
        if spreads_missing_rows(tree):
            return cls(tree, 0, votes)
        return cls(replace(tree, value=votes[most_probable_class(tree.value)]))


class HingeTerms(NamedTuple):
    terms: list[Term]
    coefficients: Floats  # (terms, outputs)
    fills: Floats  # what a gap counts as, by column; −1 is none of a category's levels


@dataclass(frozen=True, eq=False)
class Formula:
    start: Floats
    members: tuple[FormulaTree, ...] = ()
    link: Link = "identity"
    hinges: HingeTerms | None = None
    sharpness: float = 1.0  # softmax takes the scores times this
    says: Floats | None = None  # given these, the trees are joined by a weighted median
    cover: str = "weight"  # the field of the nodes by which SHAP averages over a split

    @property
    def adds_trees(self) -> bool:
        is_voted = any(member.votes is not None for member in self.members)
        return self.hinges is None and self.says is None and not is_voted

    @property
    def size(self) -> int:
        """Leaves, or terms with the constant."""
        leaves = sum(member.tree.leaf_count for member in self.members)
        return leaves + (len(self.hinges.terms) + 1 if self.hinges else 0)


def spreads_missing_rows(tree: Tree) -> bool:
    return bool((tree.nodes["fallback"][~tree.is_leaf] == SPREAD).any())


def hinge_formula(start: Floats, hinges: HingeTerms, has_classes: bool) -> Formula:
    """Given a score for each class. Of two, only the difference counts."""
    if has_classes and len(start) == 2:
        hinges = hinges._replace(coefficients=np.diff(hinges.coefficients))
        return Formula(np.diff(start), link="logistic", hinges=hinges)
    return Formula(start, link="softmax" if has_classes else "identity", hinges=hinges)
