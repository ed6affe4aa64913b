"""Tree Explorer's engine: tables in, trees and boosted ensembles out."""

from engine.data.reading.table import read_table
from engine.errors import InputError
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.lgbm_style import LGBMStyleClassifier, LGBMStyleRegressor
from engine.models.multiway import C45Classifier, CHAIDClassifier, CHAIDRegressor, ID3Classifier
from engine.models.xgb_style import XGBStyleClassifier, XGBStyleRegressor

__all__ = [
    "C45Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "CHAIDClassifier",
    "CHAIDRegressor",
    "ID3Classifier",
    "InputError",
    "LGBMStyleClassifier",
    "LGBMStyleRegressor",
    "XGBStyleClassifier",
    "XGBStyleRegressor",
    "read_table",
]
