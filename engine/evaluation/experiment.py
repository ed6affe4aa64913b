"""`Experiment`: the app's hold-out, edits and pruning, for use in a script."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, get_args

import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier

from engine.data.reading.notes import quote
from engine.data.table import Table
from engine.editing.step_records import from_data
from engine.errors import InputError
from engine.evaluation.final_model import refitted_to_all_rows
from engine.evaluation.fitting import fit_with_steps
from engine.evaluation.scoring import model_error
from engine.models.base import Estimator
from engine.models.checks import narrow
from engine.models.registry import family_of
from engine.models.settings import NumberRange
from engine.native.arrays import Floats, Ints
from engine.problem.building import build_problem
from engine.problem.problem import Fit, scored_by_accuracy
from engine.problem.task_spec import (
    DEFAULT_QUANTILE,
    RATE_TASKS,
    HoldOutMethod,
    RowFilter,
    Task,
    TaskSpec,
)

Model = TypeVar("Model", bound=Estimator)


class Experiment:
    """A target to predict from a table, with some rows held out as the app holds them out.

    With the same choices, a script gets the same training rows and the same model as the app.

    Parameters
    ----------
    table : Table
        What `read_table` returned.
    target : str
        The column to predict.
    inputs : sequence of str, optional
        The columns to predict it from. By default, all that the reader does not leave out.
    task : {"classes", "number", "count", "amount", "quantile"}, optional
        What a target that holds numbers is. By default it is guessed to be classes or any number.
        It decides the measure of `error`. The model's own settings decide its loss.
    filters : mapping, optional
        The rows to keep. It maps a column to a list of levels, or to `{"low": …, "high": …}`.
    weight_column : str, optional
        The column that holds each row's weight, which counts in fitting and in scoring.
    balanced : bool, default=False
        Whether to give every class the same total weight in fitting.
    held_out_share : float, default=0.25
        The share of the rows to hold out, between 0 and 1.
    split : {"random", "date", "group"}, default="random"
        Whether to hold out a stratified random sample, the latest dates, or whole groups.
    split_column : str, optional
        The column of dates or groups. It is needed unless `split` is "random".
    seed : int, default=0
        The seed for choosing the held-out rows.
    quantile : float, default=0.9
        The quantile to predict, if that is the task.
    exposure_column : str, optional
        For a count or an amount, the column that it is per unit of, such as years insured. y is
        then the target divided by it, and the weights are multiplied by it.

    Attributes
    ----------
    training : tuple of (DataFrame, ndarray, ndarray)
        X, y and the weights of the training rows.
    held_out : tuple of (DataFrame, ndarray, ndarray)
        X, y and the weights of the held-out rows.
    problem : Problem
        All the usable rows, with their target, classes and division.

    Examples
    --------
    >>> import engine
    >>> from sklearn.datasets import load_iris
    >>> load_iris(as_frame=True).frame.to_csv("iris.csv", index=False)
    >>> experiment = engine.Experiment(engine.read_table("iris.csv"), "target", held_out_share=0.2)
    >>> model = experiment.fit(engine.CARTClassifier(max_depth=3))
    >>> X, y, weights = experiment.held_out
    >>> X.shape
    (30, 4)
    >>> bool(model.score(X, y, weights) > 0.85)
    True
    """

    def __init__(
        self,
        table: Table,
        target: str,
        *,
        inputs: Sequence[str] | None = None,
        task: Task | None = None,
        filters: Mapping[str, Any] | None = None,
        weight_column: str | None = None,
        balanced: bool = False,
        held_out_share: float = 0.25,
        split: HoldOutMethod = "random",
        split_column: str | None = None,
        seed: int = 0,
        quantile: float = DEFAULT_QUANTILE,
        exposure_column: str | None = None,
    ) -> None:
        roles = [
            name for name in (weight_column, split_column, exposure_column) if name is not None
        ]
        for name in (target, *roles, *(inputs or ()), *(filters or ())):
            if name not in table.kinds:
                raise InputError(table.lacking(name))
        if task not in (None, *get_args(Task)) or split not in get_args(HoldOutMethod):
            raise InputError(
                f"task is one of {get_args(Task)}, and split of {get_args(HoldOutMethod)}."
            )
        if (split == "random") != (split_column is None) or not 0 < held_out_share < 1:
            raise InputError(
                "held_out_share lies between 0 and 1, and split_column goes with a split by date "
                "or group."
            )
        if task not in (None, "classes") and table.kinds[target] != "number":
            raise InputError(f"{quote(target)} does not hold numbers, so it has to be classes.")
        if not (shares := NumberRange(0, 1, above=True, below=True)).admits(quantile):
            raise InputError(f"quantile must be {shares}, not {quantile!r}.")
        if exposure_column and (task not in RATE_TASKS or table.kinds[exposure_column] != "number"):
            raise InputError(
                "An exposure is a column of numbers, and needs a count or an amount as the task."
            )
        task_spec = TaskSpec(
            target,
            task,
            used=() if inputs is None else tuple((name, name in inputs) for name in table.kinds),
            filters=tuple(_row_filter(table, *pair) for pair in (filters or {}).items()),
            weight_column=weight_column,
            balanced=balanced,
            held_out_share=held_out_share,
            split=split,
            split_column=split_column,
            seed=seed,
            quantile=float(quantile),
            exposure_column=exposure_column,
        )
        self.problem = build_problem(table, task_spec)

    @property
    def training(self) -> tuple[pd.DataFrame, NDArray[Any], Floats]:
        """X, y and the weights of the training rows."""
        return self._rows(self.problem.training_rows)

    @property
    def held_out(self) -> tuple[pd.DataFrame, NDArray[Any], Floats]:
        """X, y and the weights of the held-out rows."""
        return self._rows(self.problem.held_out_rows)

    def _rows(self, rows: Ints) -> tuple[pd.DataFrame, NDArray[Any], Floats]:
        return self.problem.inputs.iloc[rows], self.problem.labels[rows], self.problem.weights[rows]

    def fit(self, model: Model, steps: Sequence[Any] = ()) -> Model:
        """Fit the model to the training rows, and return the fitted model.

        `steps` are a single tree's edits and pruning, as the app's exported script lists them. With
        steps, the result is a changed copy of `model`.
        """
        if is_classifier(model) != bool(self.problem.classes):
            kind = "classifier" if self.problem.classes else "regressor"
            raise InputError(f"{quote(self.problem.target_name)} needs a {kind}, or another task.")
        if steps and not family_of(model).editable:
            raise InputError("Only a single tree takes steps.")
        return narrow(fit_with_steps(self.problem, model, from_data(steps)).model, type(model))

    def error(self, model: Estimator) -> float:
        """Return a fitted model's error on the held-out rows, by the measure that suits the task.

        That is the share misclassified, the RMSE, the deviance or the pinball loss.
        """
        fit = Fit(scored_by_accuracy(self.problem), model, model.encode(self.problem.inputs))
        return float(model_error(fit).held_out[0])

    def refit(self, model: Model) -> Model:
        """Return a copy of a fitted model that has learnt from the held-out rows too.

        A single tree keeps its splits and updates its rates, and any other model is fitted again.
        Score the model before this, since no rows are then left to test it on.
        """
        tested = Fit(self.problem, model, model.encode(self.problem.inputs))
        return narrow(refitted_to_all_rows(tested)[0], type(model))


def _row_filter(table: Table, column: str, given: Any) -> RowFilter:
    """Build a filter from a level, a list of levels, or a mapping with "low" and "high"."""
    if not isinstance(given, Mapping):
        return RowFilter(column, (given,) if isinstance(given, str) else tuple(given))
    read = pd.Timestamp if table.kinds[column] == "date" else float
    low, high = (None if given.get(end) is None else read(given[end]) for end in ("low", "high"))
    return RowFilter(column, (), low, high)
