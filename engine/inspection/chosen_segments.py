"""The segments that a user has ticked and named, which a model stores for its exports."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field

from engine.models.base import Estimator
from engine.models.checks import EstimatorT, narrow
from engine.models.registry import family_of
from engine.models.single_tree import SingleTree
from engine.tree.structure import Tree

MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class Campaign:
    """What acting on a row earns and costs. A figure that is None has not been given."""

    value: float | None = None  # of one case, or of one unit of a numeric target
    cost: float | None = None  # of contacting one row
    budget: int | None = None  # the most rows of the whole table that can be contacted

    @property
    def has_profit(self) -> bool:
        """Whether a profit can be computed. A cost that is not given counts as 0."""
        return self.value is not None

    @property
    def has_stopping_rule(self) -> bool:
        """Whether the figures say where to stop, by profit or by the budget."""
        return self.has_profit or self.budget is not None

    def profit(self, total: float, weight: float) -> float:
        """Return the profit of contacting rows of this weight, which hold this total of cases."""
        return (self.value or 0.0) * total - (self.cost or 0.0) * weight


@dataclass(frozen=True, eq=False)
class ChosenSegments:
    """A user's choices among the leaves of one tree, by segment number."""

    label: int = 0  # the class by whose rate the segments are ranked
    ticked: frozenset[int] = frozenset()
    names: Mapping[int, str] = field(default_factory=dict)
    campaign: Campaign = Campaign()
    surrogate: Tree | None = None  # the tree that gives the segments, unless the model is one
    fidelity: float | None = None  # how closely that tree follows the model


def chosen_segments_of(model: Estimator) -> ChosenSegments | None:
    """Return the choices that the model carries, if it has any."""
    return getattr(model, "_chosen_segments", None)


def with_chosen_segments(model: EstimatorT, chosen: ChosenSegments) -> EstimatorT:
    """Return a copy of the model that carries these choices."""
    model = copy(model)
    model._chosen_segments = chosen
    return model


def segment_tree_of(model: Estimator) -> Tree | None:
    """Return the tree whose leaves are the model's segments, or None if it has no such tree."""
    if family_of(model).single_tree:
        return narrow(model, SingleTree).tree_
    chosen = chosen_segments_of(model)
    return chosen.surrogate if chosen else None


def segment_names_of(model: Estimator) -> Mapping[int, str]:
    """Return the names of those of the model's segments that have one, by segment number."""
    chosen = chosen_segments_of(model)
    return chosen.names if chosen else {}
