"""The model families on offer. Pages list them by role."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from engine.models.adaboost import AdaBoostClassifier, AdaBoostRegressor
from engine.models.base import Estimator
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.forest import RandomForestClassifier, RandomForestRegressor
from engine.models.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from engine.models.lgbm_style import LGBMStyleClassifier, LGBMStyleRegressor
from engine.models.linear import LinearRegressor, LogisticClassifier
from engine.models.mars import MARSClassifier, MARSRegressor
from engine.models.multiway import C45Classifier, CHAIDClassifier, CHAIDRegressor, ID3Classifier
from engine.models.stacking import StackingClassifier, StackingRegressor
from engine.models.xgb_style import XGBStyleClassifier, XGBStyleRegressor

Role = Literal["tree", "ensemble", "baseline"]


@dataclass(frozen=True)
class Family:
    title: str
    role: Role
    group: str  # within one, settings of the same name mean the same and share their value
    classifier: type[Estimator]
    regressor: type[Estimator] | None
    fixed: Mapping[str, Any] = field(default_factory=dict)

    def estimator(self, has_classes: bool) -> type[Estimator] | None:
        return self.classifier if has_classes else self.regressor


_FORESTS = RandomForestClassifier, RandomForestRegressor
_FRIEDMANS = GradientBoostingClassifier, GradientBoostingRegressor

FAMILIES = {
    "cart": Family("CART", "tree", "tree", CARTClassifier, CARTRegressor),
    "id3": Family("ID3", "tree", "tree", ID3Classifier, None),
    "c45": Family("C4.5", "tree", "tree", C45Classifier, None),
    "chaid": Family("CHAID", "tree", "tree", CHAIDClassifier, CHAIDRegressor),
    "mars": Family("MARS", "tree", "mars", MARSClassifier, MARSRegressor),
    "forest": Family("Random forest", "ensemble", "forest", *_FORESTS),
    "bagging": Family("Bagging", "ensemble", "forest", *_FORESTS, {"max_features": None}),
    "adaboost": Family("AdaBoost", "ensemble", "adaboost", AdaBoostClassifier, AdaBoostRegressor),
    "gradient": Family("Gradient boosting", "ensemble", "boosting", *_FRIEDMANS),
    "xgb": Family("XGBoost style", "ensemble", "boosting", XGBStyleClassifier, XGBStyleRegressor),
    "lgbm": Family(
        "LightGBM style", "ensemble", "boosting", LGBMStyleClassifier, LGBMStyleRegressor
    ),
    "stacking": Family("Stacking", "ensemble", "stacking", StackingClassifier, StackingRegressor),
    "linear": Family("Linear", "baseline", "linear", LogisticClassifier, LinearRegressor),
}
