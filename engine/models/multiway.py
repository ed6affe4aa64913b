"""The estimators whose splits may have more than two branches: ID3, C4.5 and CHAID."""

from dataclasses import dataclass
from typing import Any, ClassVar

from engine.data.training import Training
from engine.grow.multiway.c45 import C45Splitter
from engine.grow.multiway.chaid import ChaidSettings, ChaidSplitter
from engine.grow.multiway.id3 import ID3Splitter
from engine.grow.multiway.splitter import Splitter
from engine.models.base import Classifier, Regressor
from engine.models.settings import Control, IntegerRange, NumberRange, setting, switch_setting
from engine.models.single_tree import ROW_COUNTS, SingleTree, as_limit, depth_setting
from engine.native.arrays import Flags
from engine.tree.pessimistic import pessimistic
from engine.tree.routing import NodeRows
from engine.tree.structure import Tree

_ALPHAS = (0.0001, 0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.5, 1.0)


def _bins_setting(start: int, prominent: bool) -> Any:
    return setting(
        10,
        "Bins",
        "A column of numbers or dates is cut into at most this many levels, of similar size.",
        IntegerRange(2, 256),
        control=Control((*range(2, 11), 15, 20, 30), start, prominent=prominent),
    )


def _has_numbers(model: SingleTree) -> bool:
    return any(not column.has_levels for column in model.schema_.columns)


def _has_missing(model: SingleTree) -> bool:
    return any(column.has_missing for column in model.schema_.columns)


@dataclass(kw_only=True, eq=False, repr=False)
class ID3Classifier(Classifier, SingleTree):
    """Quinlan's ID3 tree, which makes a branch for every level of the most informative column.

    ID3 knows only levels, so numbers are put into bins, and missing values are a level of their
    own.
    """

    max_depth: int | None = depth_setting(2)
    max_bins: int = _bins_setting(3, prominent=True)

    def splitter(self, training: Training) -> Splitter:
        return ID3Splitter(training, self._limits(), int(self.max_bins))

    def remark(self) -> str:
        changes = []
        if _has_numbers(self):
            changes.append(f"numbers are put in up to {self.max_bins} bins")
        if _has_missing(self):
            changes.append("missing values are one more level")
        return f"ID3 knows only levels, so {' and '.join(changes)}." if changes else ""


@dataclass(kw_only=True, eq=False, repr=False)
class C45Classifier(Classifier, SingleTree):
    """Quinlan's C4.5 tree, with the rules and defaults of Weka's J48.

    Splits are chosen by gain ratio, and the tree is pruned by pessimistic estimates of its errors.
    A row with a missing value goes down every branch, as fractions of a row.
    """

    UNPRUNED: ClassVar[dict[str, Any]] = {
        "prune": False,
        "confidence": 0.25,
        "subtree_raising": True,
    }

    min_samples_leaf: int = setting(
        2,
        "Branch size",
        "At least two branches of a split must hold this much weight.",
        IntegerRange(1),
        control=Control((1, *ROW_COUNTS), 2, prominent=True),
    )
    confidence: float = setting(
        0.25,
        "Confidence",
        "Pruning takes each leaf’s error rate at its upper bound for this confidence. Lower "
        "prunes more.",
        NumberRange(0, 0.5, above=True),
        control=Control(
            (0.001, 0.005, 0.01, 0.05, 0.1, 0.15, 0.25, 0.35, 0.5), 0.25, prominent=True
        ),
    )
    prune: bool = switch_setting(True, "Prune", "Cut the branches that look no better than a leaf.")
    subtree_raising: bool = switch_setting(
        True, "Raise subtrees", "Pruning may also put a node’s heaviest branch in its place."
    )

    def splitter(self, training: Training) -> Splitter:
        return C45Splitter(training, self._limits(), float(self.min_samples_leaf))

    def grown(self, splitter: Splitter, portion: NodeRows, depth: int = 0) -> tuple[Tree, Flags]:
        tree, pruned = super().grown(splitter, portion, depth)
        if not self.prune:
            return tree, pruned
        decisions = pessimistic(
            tree,
            splitter.training,
            portion,
            self.confidence,
            self.subtree_raising,
            splitter.impurity_of,
        )
        return decisions.tree, decisions.cut

    def remark(self) -> str:
        if not _has_missing(self):
            return ""
        return "A row with a missing value goes down every branch, so nodes hold parts of rows."


@dataclass(kw_only=True, eq=False, repr=False)
class CHAID(SingleTree):
    """A tree that merges the levels that do not differ significantly, and splits on the rest."""

    max_depth: int | None = depth_setting(2)
    alpha_merge: float = setting(
        0.05,
        "Merge above p",
        "Two groups of levels are merged unless they differ at this significance.",
        NumberRange(0, 1, above=True),
        control=Control(_ALPHAS, 0.05, tiny_start=0.2, prominent=True),
    )
    alpha_split: float = setting(
        0.05,
        "Split below p",
        "A node is split only if its best column has an adjusted p-value this low.",
        NumberRange(0, 1, above=True),
        control=Control(_ALPHAS, 0.05, tiny_start=0.5, prominent=True),
    )
    min_samples_leaf: int = setting(
        1,
        "Leaf size",
        "A group with fewer rows joins the one most like it.",
        IntegerRange(1),
        control=Control((1, *ROW_COUNTS), 7, tiny_start=1),
    )
    min_samples_split: int = setting(
        2,
        "Split size",
        "The fewest rows that a node needs before it may be split.",
        IntegerRange(2),
        control=Control(ROW_COUNTS, 20, tiny_start=2),
    )
    bonferroni: bool = switch_setting(
        True, "Bonferroni", "Multiply each p-value by the ways in which the levels could be merged."
    )
    max_bins: int = _bins_setting(10, prominent=False)

    def splitter(self, training: Training) -> Splitter:
        settings = ChaidSettings(
            float(self.alpha_merge),
            float(self.alpha_split),
            bool(self.bonferroni),
            as_limit(self.min_samples_leaf),
            int(self.max_bins),
        )
        return ChaidSplitter(training, self._limits(as_limit(self.min_samples_split)), settings)

    def remark(self) -> str:
        binned = (
            f"Numbers are put in up to {self.max_bins} bins, which merge with their neighbours."
        )
        return binned if _has_numbers(self) else ""


@dataclass(kw_only=True, eq=False, repr=False)
class CHAIDClassifier(Classifier, CHAID):
    """Kass's CHAID tree for classes, which merges levels and splits by chi-square tests.

    Numbers are put into bins, which merge only with their neighbours.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class CHAIDRegressor(Regressor, CHAID):
    """A CHAID tree for a numeric target, which merges levels and splits by F tests.

    Numbers are put into bins, which merge only with their neighbours.
    """
