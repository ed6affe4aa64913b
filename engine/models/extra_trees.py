"""Extremely randomised trees: forests whose splits choose among random cuts.

The cuts themselves are drawn in `grow.exact.random_search`.
"""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from engine.grow.cart import KERNEL_TREATMENTS
from engine.models.forest import Forest, ForestClassifier, ForestRegressor
from engine.models.settings import setting_from, settings_of


def _bootstrap_setting() -> Any:
    """Declare `bootstrap`, off by default since the random cuts already make the trees differ."""
    return setting_from(Forest, "bootstrap", False, start=False)


def _missing_setting() -> Any:
    """Declare `missing` with the treatments of the exact grower, which alone draws cuts."""
    help = (
        "Where a row goes that has no value for a split. Each split learns the better side for "
        "its missing values, or asks the split on another column that agrees most, or treats them "
        "as the median or commonest value."
    )
    declared = replace(settings_of(Forest)["missing"], help=help, accepts=KERNEL_TREATMENTS)
    return field(default="learn", metadata={"setting": declared})


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesClassifier(ForestClassifier):
    """A forest of extremely randomised classification trees.

    Each column that a split draws offers one random cut: a threshold between the node's lowest
    and highest value, or a random subset of a category's levels. The best of those is taken. By
    default every tree gets all the rows.

    References
    ----------
    Geurts, Ernst and Wehenkel, "Extremely randomized trees", Machine Learning, 2006.
    """

    _RANDOM_CUTS: ClassVar[bool] = True

    bootstrap: bool | str = _bootstrap_setting()
    missing: str = _missing_setting()


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesRegressor(ForestRegressor):
    """A forest of extremely randomised regression trees.

    Each column that a split draws offers one random cut: a threshold between the node's lowest
    and highest value, or a random subset of a category's levels. The best of those is taken. By
    default every tree gets all the rows.

    References
    ----------
    Geurts, Ernst and Wehenkel, "Extremely randomized trees", Machine Learning, 2006.
    """

    _RANDOM_CUTS: ClassVar[bool] = True

    bootstrap: bool | str = _bootstrap_setting()
    missing: str = _missing_setting()
