"""Tree Explorer's engine: decision trees and their ensembles, fitted to tables as they come.

The estimators follow scikit-learn's conventions, and take text, dates and missing values without
preparation. The names in `__all__` are public, and the modules below this package are private.

Examples
--------
>>> import engine
>>> import pandas as pd
>>> X = pd.DataFrame({"outlook": ["sunny", "rainy", "sunny", None], "wind": [3, 25, 7, 30]})
>>> model = engine.CARTClassifier(max_depth=2).fit(X, ["play", "stay", "play", "stay"])
>>> model.predict(pd.DataFrame({"outlook": ["sunny"], "wind": [5]})).tolist()
['play']
"""

from engine.data.reading.databases import read_sql
from engine.data.reading.large import scan_table
from engine.data.reading.table import read_table
from engine.errors import InputError
from engine.evaluation.experiment import Experiment
from engine.export.documents import segments, to_excel, to_pptx
from engine.export.notebook import show
from engine.export.picture import to_svg
from engine.export.python import to_python
from engine.export.report import to_html
from engine.export.saving.model_file import load, save
from engine.export.sql.query import to_sql
from engine.inspection.shap import shap_values
from engine.models.adaboost import AdaBoostClassifier, AdaBoostRegressor
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.docstrings import complete_docstring as _complete_docstring
from engine.models.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from engine.models.forest import RandomForestClassifier, RandomForestRegressor
from engine.models.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from engine.models.importing import import_model
from engine.models.lgbm_style import LGBMStyleClassifier, LGBMStyleRanker, LGBMStyleRegressor
from engine.models.linear import LinearRegressor, LogisticClassifier
from engine.models.mars import MARSClassifier, MARSRegressor
from engine.models.multiway import C45Classifier, CHAIDClassifier, CHAIDRegressor, ID3Classifier
from engine.models.optimal import OptimalTreeClassifier, OptimalTreeRegressor
from engine.models.registry import FAMILIES as _FAMILIES
from engine.models.stacking import StackingClassifier, StackingRegressor
from engine.models.xgb_style import XGBStyleClassifier, XGBStyleRanker, XGBStyleRegressor

# The build reads the package's version from here.
__version__ = "0.1.0"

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
    "OptimalTreeClassifier",
    "OptimalTreeRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "XGBStyleClassifier",
    "XGBStyleRanker",
    "XGBStyleRegressor",
    "import_model",
    "load",
    "read_sql",
    "read_table",
    "save",
    "scan_table",
    "segments",
    "shap_values",
    "show",
    "to_excel",
    "to_html",
    "to_pptx",
    "to_python",
    "to_sql",
    "to_svg",
]

for _estimator in {kind for family in _FAMILIES.values() for kind in family.estimators}:
    _complete_docstring(_estimator)
