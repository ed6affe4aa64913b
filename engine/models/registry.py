"""The model families on offer. Pages list them by role, and never ask which one they have."""

from dataclasses import dataclass
from typing import Literal

from engine.models.base import Estimator
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.lgbm_style import LGBMStyleClassifier, LGBMStyleRegressor
from engine.models.multiway import C45Classifier, CHAIDClassifier, CHAIDRegressor, ID3Classifier
from engine.models.xgb_style import XGBStyleClassifier, XGBStyleRegressor

Role = Literal["tree", "boosting"]


@dataclass(frozen=True)
class Family:
    title: str
    role: Role
    classifier: type[Estimator]
    regressor: type[Estimator] | None

    def estimator(self, has_classes: bool) -> type[Estimator] | None:
        return self.classifier if has_classes else self.regressor


FAMILIES = {
    "cart": Family("CART", "tree", CARTClassifier, CARTRegressor),
    "id3": Family("ID3", "tree", ID3Classifier, None),
    "c45": Family("C4.5", "tree", C45Classifier, None),
    "chaid": Family("CHAID", "tree", CHAIDClassifier, CHAIDRegressor),
    "xgb": Family("XGBoost style", "boosting", XGBStyleClassifier, XGBStyleRegressor),
    "lgbm": Family("LightGBM style", "boosting", LGBMStyleClassifier, LGBMStyleRegressor),
}
