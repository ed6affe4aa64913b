"""The registry of model families: their estimator classes, and what each family can do.

Code above this package never tests a model's class. It asks `family_of(model)` for an ability, or
resolves one of the entry's keys in a table of its own. A family that resembles an existing one
therefore needs only its own file, one entry in `FAMILIES`, and its names in `engine/__init__.py`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar, get_args

from engine.errors import InputError
from engine.grow.criteria import CRITERIA, QuantileCriterion
from engine.models.adaboost import AdaBoostClassifier, AdaBoostRegressor
from engine.models.base import Estimator
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from engine.models.forest import RandomForestClassifier, RandomForestRegressor
from engine.models.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from engine.models.imported import (
    ImportedClassifier,
    ImportedForestClassifier,
    ImportedForestRegressor,
    ImportedRegressor,
)
from engine.models.lgbm_style import LGBMStyleClassifier, LGBMStyleRanker, LGBMStyleRegressor
from engine.models.linear import LinearRegressor, LogisticClassifier
from engine.models.mars import MARSClassifier, MARSRegressor
from engine.models.multiway import C45Classifier, CHAIDClassifier, CHAIDRegressor, ID3Classifier
from engine.models.optimal import OptimalTreeClassifier, OptimalTreeRegressor
from engine.models.stacking import StackingClassifier, StackingRegressor
from engine.models.xgb_style import XGBStyleClassifier, XGBStyleRanker, XGBStyleRegressor
from engine.statistics.measures import ErrorMeasure, LossKey, PinballLoss

Role = Literal["tree", "ensemble", "baseline"]
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Family:
    """One kind of model: its estimators, its place in the app, and its abilities."""

    title: str
    classifier: type[Estimator]
    regressor: type[Estimator] | None
    ranker: type[Estimator] | None = None
    # Which menu offers it: the Grow page's, the Ensemble page's, or only the Compare page's.
    role: Role
    # Within a group, settings of the same name mean the same, and share their value in the app.
    group: str
    # Settings that define the family. The app does not offer them.
    fixed: Mapping[str, Any] = field(default_factory=dict)

    # The settings that fit it to a count, an amount with or without zeros, or a quantile. The app
    # offers it only for the kinds of number that are listed.
    losses: Mapping[LossKey, Mapping[str, Any]] = field(default_factory=dict)
    quantile_setting: str = ""  # the setting that says which quantile

    # Keys that the higher layers resolve.
    view: str  # how pages and reports draw it
    record: str  # which record of `engine.export.saving` stores it
    kernels: str  # the last stage of `engine.warmup` that must be compiled before it is fitted

    # Abilities.
    leaf_cap: int | None = None  # the app's limit on each tree's leaves; the engine has none
    single_tree: bool = False  # is one tree, held in `tree_`
    editable: bool = False  # can be edited and pruned by hand
    searches_whole_trees: bool = False  # is not greedy, and has `alternatives`
    staged: bool = False  # has `member_count` and `staged_outputs`
    resizable: bool = False  # can add or drop members without a new fit, through `resized`
    bagged: bool = False  # averages trees that are grown independently, each on its own sample
    reweights_rows: bool = False  # gives more weight to the rows that earlier members got wrong
    additive: bool = False  # sums its members' steps, held in `ensemble_`
    newton: bool = False  # boosts with hessians, takes eval sets, and has `cv_by_round`
    monotone: bool = False  # the app offers monotone constraints for it
    fits_in_chunks: bool = False  # can be fitted to a table that is too large for memory
    has_meta_model: bool = False  # combines its members by a model fitted to held-back rows
    imported: bool = False  # was fitted by another library, so its training rows are unknown

    @property
    def estimators(self) -> tuple[type[Estimator], ...]:
        """All of the family's estimator classes."""
        return tuple(kind for kind in (self.classifier, self.regressor, self.ranker) if kind)

    def estimator(self, has_classes: bool) -> type[Estimator] | None:
        """Return the class for this kind of target, or None if the family cannot predict it."""
        return self.classifier if has_classes else self.regressor

    def loss_settings(self, measure: ErrorMeasure) -> dict[str, Any] | None:
        """Return the settings that fit it to what this measure scores, or None if none do."""
        if not measure.loss_key:
            return {}
        if measure.loss_key not in self.losses:
            return None
        which = (
            {self.quantile_setting: measure.quantile} if isinstance(measure, PinballLoss) else {}
        )
        return {**self.losses[measure.loss_key], **which}

    def kernels_for(self, settings: Mapping[str, Any]) -> str:
        """Return the last warm-up stage that a model with these settings needs."""
        if self.record in ("tree", "forest") and settings.get("criterion") in _QUANTILE_CRITERIA:
            return "medians and quantiles"
        has_mars_member = self.has_meta_model and "mars" in settings.get("estimators", ())
        return FAMILIES["mars"].kernels if has_mars_member else self.kernels

    def pick_view(self, views: Mapping[str, T]) -> T:
        """Return what `views` holds under this family's `view` key."""
        return self._resolve("view", self.view, views)

    def pick_record(self, records: Mapping[str, T]) -> T:
        """Return what `records` holds under this family's `record` key."""
        return self._resolve("record", self.record, records)

    def _resolve(self, what: str, key: str, table: Mapping[str, T]) -> T:
        if key not in table:
            raise LookupError(
                f"The family {self.title!r} names the {what} {key!r}, which is not among "
                f"{', '.join(map(repr, table))}. Add that {what}, or change the registry entry."
            )
        return table[key]


def _objectives(*names: str) -> dict[LossKey, dict[str, str]]:
    return {key: {"objective": name} for key, name in zip(get_args(LossKey), names, strict=True)}


_QUANTILE_CRITERIA = [one.name for one in CRITERIA if isinstance(one, QuantileCriterion)]
# The Poisson criterion estimates the mean of any amount, and never predicts 0.
_POISSON_TREES: dict[LossKey, dict[str, str]] = {
    key: {"criterion": "poisson"} for key in ("poisson", "gamma", "tweedie")
}
_TREE = Family(
    title="CART",
    classifier=CARTClassifier,
    regressor=CARTRegressor,
    role="tree",
    group="tree",
    view="tree",
    record="tree",
    kernels="other algorithms",
    leaf_cap=3000,  # keeps the page responsive
    single_tree=True,
    editable=True,
)
_FOREST = Family(
    title="Random forest",
    losses=_POISSON_TREES,
    classifier=RandomForestClassifier,
    regressor=RandomForestRegressor,
    role="ensemble",
    group="forest",
    view="forest",
    record="forest",
    kernels="ensembles",
    leaf_cap=1000,  # keeps 500 trees within a visitor's share of memory
    staged=True,
    resizable=True,
    bagged=True,
)
_GRADIENT = Family(
    title="Gradient boosting",
    losses={"quantile": {"loss": "quantile"}},
    quantile_setting="alpha",
    classifier=GradientBoostingClassifier,
    regressor=GradientBoostingRegressor,
    role="ensemble",
    group="boosting",
    view="boosting",
    record="gradient boosting",
    kernels="ensembles",
    staged=True,
    resizable=True,
    additive=True,
)
_NEWTON = replace(
    _GRADIENT, record="newton boosting", kernels="boosting", newton=True, fits_in_chunks=True
)

# The families that the app and the command can fit, in the order of their menus. Each key is the
# value of `model` in links and of `--model` in the command.
FAMILIES: dict[str, Family] = {
    "cart": replace(
        _TREE,
        losses=_POISSON_TREES | {"quantile": {"criterion": "quantile"}},
        quantile_setting="quantile",
    ),
    "id3": replace(_TREE, title="ID3", classifier=ID3Classifier, regressor=None),
    "c45": replace(_TREE, title="C4.5", classifier=C45Classifier, regressor=None),
    "chaid": replace(_TREE, title="CHAID", classifier=CHAIDClassifier, regressor=CHAIDRegressor),
    "optimal": replace(
        _TREE,
        title="Optimal tree",
        classifier=OptimalTreeClassifier,
        regressor=OptimalTreeRegressor,
        group="optimal",
        searches_whole_trees=True,
        kernels="optimal trees",
        leaf_cap=None,
    ),
    "mars": Family(
        title="MARS",
        classifier=MARSClassifier,
        regressor=MARSRegressor,
        role="tree",
        group="mars",
        view="splines",
        record="mars",
        kernels="splines",
    ),
    "forest": _FOREST,
    "bagging": replace(_FOREST, title="Bagging", fixed={"max_features": None}),
    "extra": replace(
        _FOREST,
        title="Extra trees",
        classifier=ExtraTreesClassifier,
        regressor=ExtraTreesRegressor,
        kernels="extra trees",
    ),
    "adaboost": Family(
        title="AdaBoost",
        classifier=AdaBoostClassifier,
        regressor=AdaBoostRegressor,
        role="ensemble",
        group="adaboost",
        view="adaboost",
        record="adaboost",
        kernels="ensembles",
        staged=True,
        resizable=True,
        reweights_rows=True,
    ),
    "gradient": _GRADIENT,
    "xgb": replace(
        _NEWTON,
        title="XGBoost style",
        classifier=XGBStyleClassifier,
        regressor=XGBStyleRegressor,
        ranker=XGBStyleRanker,
        monotone=True,
        losses=_objectives("count:poisson", "reg:gamma", "reg:tweedie", "reg:quantileerror"),
        quantile_setting="quantile_alpha",
    ),
    "lgbm": replace(
        _NEWTON,
        title="LightGBM style",
        classifier=LGBMStyleClassifier,
        regressor=LGBMStyleRegressor,
        ranker=LGBMStyleRanker,
        losses=_objectives("poisson", "gamma", "tweedie", "quantile"),
    ),
    "stacking": Family(
        title="Stacking",
        classifier=StackingClassifier,
        regressor=StackingRegressor,
        role="ensemble",
        group="stacking",
        view="stacking",
        record="stack",
        kernels="ensembles",
        staged=True,
        has_meta_model=True,
    ),
    "linear": Family(
        title="Linear",
        classifier=LogisticClassifier,
        regressor=LinearRegressor,
        role="baseline",
        group="linear",
        view="linear",
        record="linear",
        kernels="ensembles",
    ),
}

# Models from `import_model`. They cannot be fitted, so no menu lists them.
IMPORTED = Family(
    title="Imported",
    classifier=ImportedClassifier,
    regressor=ImportedRegressor,
    role="ensemble",
    group="imported",
    view="boosting",
    record="imported",
    kernels="boosting",
    staged=True,
    additive=True,
    imported=True,
)
IMPORTED_FOREST = replace(
    IMPORTED,
    classifier=ImportedForestClassifier,
    regressor=ImportedForestRegressor,
    view="forest",
    record="imported forest",
    kernels="ensembles",
    additive=False,
)

# Every registered estimator class. A class that two entries share belongs to the first.
FAMILY_BY_CLASS: dict[type[Estimator], Family] = {
    kind: family
    for family in reversed([*FAMILIES.values(), IMPORTED, IMPORTED_FOREST])
    for kind in family.estimators
}


def family_of(model: Estimator | type[Estimator]) -> Family:
    """Return the registry entry of an estimator, fitted or not, or of an estimator class.

    A subclass belongs to the family of its nearest registered base class.
    """
    kind = model if isinstance(model, type) else type(model)
    for base in kind.__mro__:
        if base in FAMILY_BY_CLASS:
            return FAMILY_BY_CLASS[base]
    raise InputError(
        f"This needs one of this package’s models, and {kind.__name__} belongs to no registered "
        "model family."
    )
