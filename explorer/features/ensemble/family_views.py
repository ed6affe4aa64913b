"""The presenter and the demonstrations of each kind of ensemble, by its registry entry's `view`."""

from dataclasses import dataclass

from engine.models.registry import Family
from explorer.features.ensemble.adaboost import AdaBoostPresenter
from explorer.features.ensemble.forest import ForestPresenter
from explorer.features.ensemble.stacking import StackingPresenter
from explorer.ui.presenters.boosting_presenter import BoostingPresenter
from explorer.ui.presenters.ensemble_presenter import EnsemblePresenter

# The tabs of the demonstrations. Links hold these names, so they stay when a label changes.
TREE_CORRELATION = "Likeness"
BIAS_AND_VARIANCE = "Bias and variance"
TAB_LABELS = {
    TREE_CORRELATION: "Tree correlation",
    "Rows": "Rows drawn",
    "Columns": "Columns drawn",
}


@dataclass(frozen=True)
class FamilyViews:
    """What the Ensemble page shows for one kind of ensemble."""

    presenter: type[EnsemblePresenter]
    demonstrations: tuple[str, ...] = (BIAS_AND_VARIANCE,)  # tabs that fit models of their own


_VIEWS = {
    "forest": FamilyViews(ForestPresenter, (TREE_CORRELATION, BIAS_AND_VARIANCE)),
    "adaboost": FamilyViews(AdaBoostPresenter),
    "boosting": FamilyViews(BoostingPresenter),
    "stacking": FamilyViews(StackingPresenter),
}


def views_for(family: Family) -> FamilyViews:
    """Return a family's views, or raise `LookupError` if its `view` key is not listed here."""
    return family.pick_view(_VIEWS)
