"""`show`, which displays any tree model in a notebook, with the counts and rates of given rows."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from scipy import sparse

from engine.data.frames import as_frame
from engine.data.reading.notes import quote
from engine.errors import InputError
from engine.evaluation.final_model import held_out_scores
from engine.export.report import notebook_frame
from engine.models.base import Estimator
from engine.models.checks import class_names, require_fitted
from engine.models.importing import import_model
from engine.models.settings import IntegerRange
from engine.native.arrays import frozen
from engine.problem.given_rows import fit_on_given_rows
from engine.render import views
from engine.render.model_summary import model_overview
from engine.render.on_rows import SceneMaker
from engine.render.view_types import View
from engine.render.wording import counted, number, percent


@dataclass(frozen=True, repr=False)
class ModelDisplay:
    """What `show` returns. A notebook displays it, and `html` is the same as text."""

    title: str
    html: str

    def __repr__(self) -> str:
        return f"<{self.title}: a notebook displays this as an interactive tree>"

    def _repr_html_(self) -> str:
        return self.html


def as_own_model(model: Any, X: Any) -> Estimator:
    """Return one of this package's models as it is, and import any other in terms of `X`."""
    if isinstance(model, Estimator):
        require_fitted(model)
        return model
    return import_model(model, like=X)


def show(
    model: Any, X: Any = None, y: Any = None, *, row: int | None = None, tree: int = 0
) -> ModelDisplay:
    """Display a fitted tree model in Jupyter, VS Code, Colab or marimo, with no network.

    The display holds counts, rates and histograms, and no row of the table unless `row` is given.

    Parameters
    ----------
    model : fitted model
        One of this package's models, or anything that `import_model` takes.
    X : DataFrame or array-like of shape (n_samples, n_features), default=None
        The rows that the cards count and the histograms draw. For a pipeline, or for a model that
        was fitted to `pandas.get_dummies` of a table, give the raw table.
    y : array-like of shape (n_samples,) or str, default=None
        Their target, or its column in `X`. The cards then give these rows' rates, and the headline
        their score.
    row : int, default=None
        The position in `X` of one row, whose path, values and prediction are shown.
    tree : int, default=0
        The first tree of an ensemble to show. As many follow as keep the notebook small.

    Returns
    -------
    display : object
        A notebook displays it when it is the last value of a cell. Its `html` is an iframe.

    Examples
    --------
    >>> import engine
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> engine.show(DecisionTreeClassifier(max_depth=3).fit(X, y), X, y)
    <DecisionTreeClassifier: a notebook displays this as an interactive tree>
    """
    if isinstance(y, str) and isinstance(table := as_frame(X), pd.DataFrame):
        if y not in table:
            raise InputError(f"The table has no column {quote(y)}.")
        X, y = table.drop(columns=y), table[y]
    own = as_own_model(model, X)
    title = model_title(model, own)
    formula = own.formula()
    _check_position("tree", tree, len(formula.members) if formula and formula.members else 1)
    if X is None:
        if y is not None or row is not None:
            raise InputError("y and row are about the rows of X, which is not given.")
        overview = model_overview(own, first_tree=tree)
        headline = overview.headline | {"title": title}
        return ModelDisplay(title, notebook_frame(own, replace(overview, headline=headline)))
    features = own.encode(X)
    features = frozen(features.toarray()) if sparse.issparse(features) else features
    if row is not None:
        _check_position("row", row, len(features))
    fit = None if y is None else fit_on_given_rows(own, features, y)
    maker = SceneMaker(own, features, fit.problem if fit else None, row)
    overview = model_overview(own, maker.with_histograms, tree)
    scores = list(overview.headline["scores"])
    if fit:
        name, is_share, value, *_ = held_out_scores(fit)[0]
        score = views.fixed_score(name, percent(value, 1) if is_share else number(value))
        help = "On these rows. It is a fair test only if the model was not fitted to them."
        scores.insert(0, score | {"primary": True, "help": help})
    headline = views.headline(title, _sentence(maker), scores)
    shown = replace(overview, headline=headline, stage=_with_chart(overview.stage))
    return ModelDisplay(title, notebook_frame(own, shown))


def _check_position(name: str, position: Any, count: int) -> None:
    if not (allowed := IntegerRange(0, count - 1)).admits(position):
        raise InputError(f"{name} must be {allowed}, not {position!r}.")


def model_title(given: Any, own: Estimator) -> str:
    """Name the model as its user knows it, which for a pipeline or a search is its last step."""
    given = getattr(given, "best_estimator_", given)
    given = given.steps[-1][1] if hasattr(given, "steps") else given
    return type(given).__name__ if hasattr(given, "predict") else repr(own).strip("<>")


def _sentence(maker: SceneMaker) -> str:
    model, row = maker.model, maker.row
    what = "counts and rates" if maker.problem else "counts"
    sentence = f"The {what} are those of the {counted(len(maker.features), 'row')} given."
    if row is None:
        return sentence
    outputs = model.outputs(frozen(maker.features[[row]]))
    prediction = number(outputs[0, 0])
    if names := class_names(model):
        label = model.decide(outputs)[0]
        prediction = f"{quote(names[label])}, with a probability of {percent(outputs[0, label])}"
    return f"{sentence} For row {row:,}, the model predicts {prediction}."


def _with_chart(view: View) -> View:
    """Put the histogram of the selected split beside a view's trees, if it has any."""
    if view["type"] != "stage":
        return view
    stage = views.as_stage(view)
    return stage | {"panes": [*stage["panes"], View(type="splitChart")]}
