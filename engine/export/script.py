"""Writing a short Python script that fits the app's current model again through `engine`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, fields
from pprint import pformat
from typing import Any

import pandas as pd

from engine.data.preparing.steps import Derive, Join
from engine.data.reading.choices import Choices, ColumnChoices
from engine.data.table import Table
from engine.editing.step_records import as_data
from engine.editing.steps import Step
from engine.models.threshold import threshold_of
from engine.problem.problem import Fit
from engine.problem.task_spec import RowFilter, TaskSpec

_WIDTH = 88

# Gives what the user chose about reading the columns of a join's second table.
SecondColumns = Callable[[Join], Mapping[str, Any]]


def _call(opening: str, given: Sequence[str], named: dict[str, Any]) -> str:
    """Write a call, on several lines if it is long.

    Every value is written by `repr`, so that a user's text can never become code.
    """
    parts = [*given, *(f"{name}={value!r}" for name, value in named.items())]
    if len(line := f"{opening}({', '.join(parts)})") <= _WIDTH:
        return line
    for at, (name, value) in enumerate(named.items(), len(given)):
        text = pformat(value, width=_WIDTH - 5 - len(name), compact=True, sort_dicts=False)
        parts[at] = f"{name}={text}".replace("\n", "\n" + " " * (5 + len(name)))
    return f"{opening}(\n" + "".join(f"    {part},\n" for part in parts) + ")"


def _changed(given: Any, defaults: Any, names: Sequence[str]) -> dict[str, Any]:
    """Return those of the named attributes whose values differ from the defaults."""
    values = {name: getattr(given, name) for name in names}
    return {
        name: value
        for name, value in values.items()
        if repr(value) != repr(getattr(defaults, name))
    }


def _filter(test: RowFilter) -> Any:
    """Convert a row filter to the form that `Experiment` takes."""
    ends = {"low": test.low, "high": test.high}.items()
    bounds = {end: str(v) if isinstance(v, pd.Timestamp) else v for end, v in ends if v is not None}
    return list(test.levels) or bounds


def _step_line(step: Derive | Join, file_name: str, second_columns: SecondColumns) -> str:
    """Write the call that makes one derived column, or joins one second table."""
    if isinstance(step, Derive):
        options = {"order": list(step.order), "replaces": step.replaces}
        named = {name: {step.name: value} for name, value in options.items() if value}
        return _call("table = table.with_columns", [repr({step.name: step.formula})], named)
    sheet = Choices.from_json(step.reading).sheet
    other_file = file_name if sheet == step.table else step.table
    reading = {"sheet": sheet, "columns": second_columns(step)}
    given = {name: value for name, value in reading.items() if value}
    other = _call("other = engine.read_table", [repr(other_file)], given)
    on = step.key if step.key == step.other_key else (step.key, step.other_key)
    return f"{other}\n" + _call("table = table.join", ["other"], {"on": on, "name": step.table})


def script_for(
    fit: Fit,
    steps: Sequence[Step],
    table: Table,
    asked: Choices,
    file_name: str,
    is_scanned: bool = False,
    uses_all_rows: bool = False,
    query: tuple[str, str] | None = None,
    second_columns: SecondColumns = lambda _: {},
) -> str:
    """Write the script that reads the file, sets up the experiment, and fits the model.

    `steps` are the edits and pruning, and `asked` is what the user chose about reading the file.
    `is_scanned` says that the app worked on a sample of a large file. If the table came from a
    database, `query` has the statement and the URL, which must be without its password.
    """
    model, problem = fit.model, fit.problem
    task_spec = problem.task_spec
    reading = _changed(asked, Choices(), ["sheet", "separator", "encoding", "header_row", "rules"])
    if asked.columns:
        names = list(asdict(ColumnChoices()))
        reading["columns"] = {
            name: _changed(choices, ColumnChoices(), names)
            for name, choices in asked.columns.items()
            if name in table.choices.columns
        }
    task_fields = [
        "weight_column",
        "balanced",
        "split",
        "split_column",
        "quantile",
        "exposure_column",
    ]
    experiment = _changed(task_spec, TaskSpec(task_spec.target), task_fields)
    left_out = task_spec.left_out(table)
    default_inputs = [
        name for name in table.kinds if name not in left_out and not task_spec.role_of(name)
    ]
    if list(problem.inputs) != default_inputs:
        experiment["inputs"] = list(problem.inputs)
    if table.kinds[task_spec.target] == "number":
        experiment["task"] = "classes" if problem.classes else task_spec.task or "number"
    if task_spec.filters:
        experiment["filters"] = {test.column: _filter(test) for test in task_spec.filters}
    experiment |= {"held_out_share": task_spec.held_out_share, "seed": task_spec.seed}
    settings = _changed(model, type(model)(), [field.name for field in fields(model)])
    opening = _call("table = engine.read_table", [repr(file_name)], reading)
    if is_scanned:
        opening = _call("table = engine.scan_table", [repr(file_name)], reading) + ".sample"
    elif query:
        columns = {"columns": reading["columns"]} if "columns" in reading else {}
        opening = "# Add the password to the URL, if the database needs one.\n"
        opening += _call("table = engine.read_sql", list(map(repr, query)), columns)
    lines = [
        "import engine\n",
        opening,
        *(_step_line(step, file_name, second_columns) for step in table.choices.steps),
        _call("experiment = engine.Experiment", ["table", repr(task_spec.target)], experiment),
        _call(f"model = engine.{type(model).__name__}", [], settings),
        _call("model = experiment.fit", ["model"], {"steps": as_data(steps)} if steps else {}),
    ]
    if threshold := threshold_of(model):
        label = model.classes_.tolist()[threshold.label]
        lines.append(f"model = model.with_threshold({label!r}, {threshold.chance!r})")
    measure, score = "accuracy" if problem.classes else "R²", "model.score(*experiment.held_out)"
    if problem.measure.loss_key:
        measure, score = problem.measure.name, "experiment.error(model)"
    lines.append(f"\nprint('Held-out {measure}:', {score})")
    if uses_all_rows:
        lines.append("\n# The final model learns from the held-out rows too.")
        lines.append("model = experiment.refit(model)")
    return "\n".join(lines) + "\n"
