"""Tree Explorer's engine: tables in, trees and ensembles out."""

from engine.data.reading.large import scan_table
from engine.data.reading.table import read_table
from engine.errors import InputError
from engine.evaluation.experiment import Experiment
from engine.export.python import to_python
from engine.export.report import to_html
from engine.export.saving.model_file import load, save
from engine.export.sql.query import to_sql
from engine.inspection.shap import shap_values
from engine.models.adaboost import AdaBoostClassifier, AdaBoostRegressor
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from engine.models.forest import RandomForestClassifier, RandomForestRegressor
from engine.models.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from engine.models.imported import import_model
from engine.models.lgbm_style import LGBMStyleClassifier, LGBMStyleRanker, LGBMStyleRegressor
from engine.models.linear import LinearRegressor, LogisticClassifier
from engine.models.mars import MARSClassifier, MARSRegressor
from engine.models.multiway import C45Classifier, CHAIDClassifier, CHAIDRegressor, ID3Classifier
from engine.models.stacking import StackingClassifier, StackingRegressor
from engine.models.xgb_style import XGBStyleClassifier, XGBStyleRanker, XGBStyleRegressor

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "C45Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "CHAIDClassifier",
    "CHAIDRegressor",
    "Experiment",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "ID3Classifier",
    "InputError",
    "LGBMStyleClassifier",
    "LGBMStyleRanker",
    "LGBMStyleRegressor",
    "LinearRegressor",
    "LogisticClassifier",
    "MARSClassifier",
    "MARSRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "XGBStyleClassifier",
    "XGBStyleRanker",
    "XGBStyleRegressor",
    "import_model",
    "load",
    "read_table",
    "save",
    "scan_table",
    "shap_values",
    "to_html",
    "to_python",
    "to_sql",
]
