"""The app's way from a table to a model, for scripts: its hold-out, edits and pruning."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, get_args

import pandas as pd
from sklearn.base import is_classifier

from engine.data.reading.notes import quote
from engine.data.reading.table import Table
from engine.editing.step_records import from_data
from engine.editing.steps import EditedFit, Pruning, Step, apply_step
from engine.errors import InputError
from engine.models.single_tree import SingleTree
from engine.models.stacking import Stacking
from engine.problem.problem import (
    Fit,
    Problem,
    build_problem,
    fit_model,
    fit_with_eval_set,
    inner_splits,
)
from engine.problem.task_spec import HoldOutMethod, RowFilter, Task, TaskSpec

_WATCHED_SHARE = 0.2


def fit_with_steps(problem: Problem, model: Any, steps: Sequence[Step] = ()) -> Fit:
    """Rows that the model keeps back for itself are divided as the hold-out is."""
    if getattr(model, "early_stopping_rounds", None):
        return fit_with_eval_set(problem, model, _WATCHED_SHARE)
    if isinstance(model, Stacking) and isinstance(cv := model.cv, Real):
        try:
            return fit_model(problem, model.set_params(cv=inner_splits(problem, float(cv))))
        finally:
            model.set_params(cv=cv)
    for pruning in (step for step in steps if isinstance(step, Pruning)):
        problem = pruning.rows_for(problem)
    shaped = EditedFit(fit_model(problem, model))
    for step in steps:
        shaped = apply_step(shaped, step)
    return shaped.fit


class Experiment:
    """A target to predict from a `read_table` table, with some rows held out.

    `inputs` are by default all the columns that the reader does not leave out. `filters` maps a
    column to the levels to keep, or to `{"low": …, "high": …}`. `split` is "random", or "date" or
    "group" with a `split_column`.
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
    ) -> None:
        roles = [name for name in (weight_column, split_column) if name is not None]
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
        if task == "number" and table.kinds[target] != "number":
            raise InputError(f"{quote(target)} does not hold numbers, so it has to be classes.")
        task_spec = TaskSpec(
            target,
            task,
            used=() if inputs is None else tuple((name, name in inputs) for name in table.kinds),
            filters=tuple(_filter(table, *pair) for pair in (filters or {}).items()),
            weight_column=weight_column,
            balanced=balanced,
            held_out_share=held_out_share,
            split=split,
            split_column=split_column,
            seed=seed,
        )
        self.problem = build_problem(table, task_spec)

    @property
    def training(self) -> tuple[Any, Any, Any]:
        """X, y and weights."""
        return self._rows(self.problem.training_rows)

    @property
    def held_out(self) -> tuple[Any, Any, Any]:
        return self._rows(self.problem.held_out_rows)

    def _rows(self, rows: Any) -> tuple[Any, Any, Any]:
        return self.problem.inputs.iloc[rows], self.problem.labels[rows], self.problem.weights[rows]

    def fit(self, model: Any, steps: Sequence[Any] = ()) -> Any:
        """The model fitted to the training rows. `steps` are a tree's edits and pruning."""
        if is_classifier(model) != bool(self.problem.classes):
            kind = "classifier" if self.problem.classes else "regressor"
            raise InputError(f"{quote(self.problem.target_name)} needs a {kind}, or another task.")
        if steps and not isinstance(model, SingleTree):
            raise InputError("Only a single tree takes steps.")
        return fit_with_steps(self.problem, model, from_data(steps)).model


def _filter(table: Table, column: str, given: Any) -> RowFilter:
    if not isinstance(given, Mapping):
        return RowFilter(column, (given,) if isinstance(given, str) else tuple(given))
    read = pd.Timestamp if table.kinds[column] == "date" else float
    low, high = (None if given.get(end) is None else read(given[end]) for end in ("low", "high"))
    return RowFilter(column, (), low, high)
