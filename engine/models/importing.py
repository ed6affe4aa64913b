"""`import_model`, which makes a model of this package from another library's file or object."""

import math
import warnings
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import ensemble, pipeline, tree
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from engine.boosting.losses import CrossEntropyLoss, LogisticLoss
from engine.data.frames import as_frame
from engine.errors import InputError
from engine.importing import sklearn_trees
from engine.importing.model_files import parse_model, read_model_file
from engine.importing.parsed_model import ParsedModel, unsupported
from engine.models.assembling import boosted_model, forest_model, is_xgboost
from engine.models.base import Estimator
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.checks import classes_of, narrow
from engine.models.imported import ImportedModel
from engine.models.raw_terms import in_terms_of, reading_as_missing, without_steps
from engine.models.settings import NumberRange

_SUPPORTED = (
    "These can: scikit-learn’s trees, forests, extra trees and gradient boosting, XGBoost’s and "
    "LightGBM’s models, and a pipeline or a search that ends in one."
)
_ROWS_COMPARED = 2000
_TREES = tree.DecisionTreeClassifier, tree.DecisionTreeRegressor
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_BOOSTING = ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor
_HISTOGRAM = ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor
# The settings of a scikit-learn tree that mean the same here.
_TREE_SETTINGS = "max_depth", "max_leaf_nodes", "min_samples_leaf", "min_samples_split"


def import_model(source: Any, *, like: Any = None, missing: float | None = None) -> Estimator:
    """Make one of this package's models from a tree model of scikit-learn, XGBoost or LightGBM.

    Parameters
    ----------
    source : fitted model, str, path or binary file object
        A fitted estimator, booster, search or `Pipeline`. A pipeline's encoders, scalers and
        imputers are undone, so that the trees split on the raw columns. It can also be the file
        that `save_model` wrote, of up to 100 MB, which needs neither library to be installed.
    like : DataFrame or array, default=None
        The raw table. Columns that `pandas.get_dummies` made of it become its categories again,
        and a model that was fitted to an array of its columns gets their names. A pipeline is
        undone in these columns' own precision, and checked against the original on the first rows.
    missing : float, default=None
        The number that stood for a missing value when XGBoost was fitted. Its files and boosters
        do not record this, while its estimators do.

    Returns
    -------
    model : fitted classifier or regressor
        It predicts as the original does, and can be saved, explained and exported like any other
        model. An ensemble cannot be fitted again. A file's or booster's classes are 0, 1, 2….

    Examples
    --------
    >>> import engine
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> fitted = DecisionTreeClassifier().fit([[25], [60]], ["no", "yes"])
    >>> engine.import_model(fitted).predict([[30], [50]]).tolist()
    ['no', 'yes']
    """
    if missing is not None and not (missing != missing or NumberRange(-math.inf).admits(missing)):
        raise InputError(f"missing must be a number, not {missing!r}.")
    steps: list[tuple[str, Any]] = []
    model: Estimator
    if isinstance(source, str | PathLike) or hasattr(source, "read"):
        model = boosted_model(read_model_file(source))
    else:
        steps, last = _steps_and_last(source)
        model = _from_estimator(last)
        missing = getattr(last, "missing", None) if missing is None else missing
    code = math.nan if missing is None else float(missing)
    if not (math.isnan(code) or is_xgboost(model)):
        raise InputError("missing is a setting of XGBoost, and this model is not XGBoost’s.")
    if steps:
        model = without_steps(model, steps, code, like)
    elif not math.isnan(code):
        model = reading_as_missing(narrow(model, ImportedModel), code)
    if like is None:
        return model
    if steps:
        _warn_if_different(model, source, like)
    is_table = isinstance(table := as_frame(like), pd.DataFrame)
    return in_terms_of(model, table) if is_table else model


def _warn_if_different(model: Estimator, original: Any, like: Any) -> None:
    """Compare a pipeline with its import on some rows, as its steps tell more cells apart."""
    rows = like.tocsr()[:_ROWS_COMPARED] if sparse.issparse(like) else like[:_ROWS_COMPARED]
    method = "predict" if classes_of(model) is None else "predict_proba"
    own = getattr(model, method)(rows)
    try:
        theirs = getattr(original, method)(rows)
    except ValueError:  # it refuses these rows, as it does an unknown level
        return
    is_close = np.isclose(own, theirs.reshape(own.shape), 1e-4, 1e-5 * np.abs(theirs).max())
    if count := np.count_nonzero(~is_close.reshape(len(own), -1).all(axis=1)):
        warnings.warn(
            f"The imported model differs from the pipeline on {count:,} of the first {len(own):,} "
            "rows. It takes None, NaN and text such as “n/a” alike as missing, and matches a level "
            "in any case and spacing, where the pipeline may not.",
            stacklevel=3,
        )


def _steps_and_last(source: Any) -> tuple[list[tuple[str, Any]], Any]:
    """Take searches and pipelines apart. Return the named steps, and the model that ends them."""
    if isinstance(source, type):
        raise InputError(f"{source.__name__} is a class. Give a model that has been fitted.")
    if isinstance(source, BaseEstimator):
        try:
            check_is_fitted(source)
        except NotFittedError as error:
            raise InputError(f"This {type(source).__name__} is not fitted yet.") from error
    if hasattr(source, "best_params_"):
        if not hasattr(source, "best_estimator_"):
            raise InputError("This search kept no model. Run it with refit=True.")
        return _steps_and_last(source.best_estimator_)
    if not isinstance(source, pipeline.Pipeline):
        return [], source
    *steps, (_, last) = source.steps
    inner_steps, last = _steps_and_last(last)
    return [step for step in steps + inner_steps if step[1] not in (None, "passthrough")], last


def _from_estimator(fitted: Any) -> Estimator:
    """Import a model that is neither a pipeline nor a search."""
    classes = getattr(fitted, "classes_", None)
    if isinstance(fitted, _TREES):
        kind = CARTRegressor if classes is None else CARTClassifier
        template = kind(**{name: getattr(fitted, name) for name in _TREE_SETTINGS})
        grown = sklearn_trees.read_tree(fitted)
        model = template.with_tree(grown)
        return model.knowing(sklearn_trees.schema_of(fitted), classes)
    if isinstance(fitted, _FORESTS):
        trees = list(map(sklearn_trees.read_tree, fitted.estimators_))
        return forest_model(trees, sklearn_trees.schema_of(fitted), classes)
    if isinstance(fitted, _BOOSTING):
        return boosted_model(sklearn_trees.read_gradient_boosting(fitted), classes)
    if isinstance(fitted, _HISTOGRAM):
        return boosted_model(sklearn_trees.read_histogram_boosting(fitted), classes)
    if hasattr(fitted, "get_booster"):
        parsed = parse_model(bytes(fitted.get_booster().save_raw()))
        return boosted_model(_for_task(parsed, fitted), classes)
    if hasattr(fitted, "booster_"):
        parsed = parse_model(fitted.booster_.model_to_string().encode())
        return boosted_model(_for_task(parsed, fitted), classes)
    if hasattr(fitted, "save_raw"):
        # Unlike XGBoost's estimators, its boosters predict with every round after an early stop.
        booster = fitted.copy()
        booster.set_attr(best_iteration=None)
        return boosted_model(parse_model(bytes(booster.save_raw())))
    if hasattr(fitted, "model_to_string"):
        return boosted_model(parse_model(fitted.model_to_string().encode()))
    if isinstance(fitted, Estimator):
        raise InputError(
            f"This {type(fitted).__name__} is already this package’s. It takes a raw table as it "
            "is, so it needs neither importing nor a pipeline."
        )
    raise InputError(f"This {type(fitted).__name__} cannot be imported. {_SUPPORTED}")


def _for_task(parsed: ParsedModel, estimator: Any) -> ParsedModel:
    """Make a logistic model predict classes or a number, whichever its estimator does."""
    loss = parsed.ensemble.loss
    wants_classes = is_classifier(estimator)
    if wants_classes == bool(loss.class_count) or not (wants_classes or is_regressor(estimator)):
        return parsed
    if not (isinstance(loss, LogisticLoss | CrossEntropyLoss) and loss.outputs == 1):
        what = f"the objective “{parsed.objective}” in a {type(estimator).__name__}"
        raise unsupported(what, "Import its booster instead.")
    changed = LogisticLoss() if wants_classes else CrossEntropyLoss()
    return replace(parsed, ensemble=replace(parsed.ensemble, loss=changed))
