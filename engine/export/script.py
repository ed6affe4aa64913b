"""A short script that makes the same model again through `engine`."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from pprint import pformat
from typing import Any

import pandas as pd

from engine.data.reading.choices import Choices, ColumnChoices
from engine.data.reading.table import Table
from engine.editing.step_records import as_data
from engine.editing.steps import Step
from engine.problem.problem import Fit
from engine.problem.task_spec import RowFilter, TaskSpec

_WIDTH = 88


def _call(opening: str, given: Sequence[str], named: dict[str, Any]) -> str:
    """Every value is written by `repr`, so a user's text is never code."""
    parts = [*given, *(f"{name}={value!r}" for name, value in named.items())]
    if len(line := f"{opening}({', '.join(parts)})") <= _WIDTH:
        return line
    for at, (name, value) in enumerate(named.items(), len(given)):
        text = pformat(value, width=_WIDTH - 5 - len(name), compact=True, sort_dicts=False)
        parts[at] = f"{name}={text}".replace("\n", "\n" + " " * (5 + len(name)))
    return f"{opening}(\n" + "".join(f"    {part},\n" for part in parts) + ")"


def _changed(given: Any, usual: Any, names: Sequence[str]) -> dict[str, Any]:
    values = {name: getattr(given, name) for name in names}
    return {
        name: value for name, value in values.items() if repr(value) != repr(getattr(usual, name))
    }


def _filter(test: RowFilter) -> Any:
    ends = {"low": test.low, "high": test.high}.items()
    bounds = {end: str(v) if isinstance(v, pd.Timestamp) else v for end, v in ends if v is not None}
    return list(test.levels) or bounds


def script_for(
    fit: Fit,
    steps: Sequence[Step],
    table: Table,
    asked: Choices,
    file_name: str,
    is_scanned: bool = False,
) -> str:
    """`asked` is what the user chose about reading the file, and `steps` the edits and pruning."""
    model, problem, task_spec = fit.model, fit.problem, fit.problem.task_spec
    reading = _changed(asked, Choices(), ["sheet", "separator", "encoding", "header_row"])
    if asked.columns:
        names = list(asdict(ColumnChoices()))
        reading["columns"] = {
            name: _changed(own, ColumnChoices(), names)
            for name, own in asked.columns.items()
            if name in table.kinds
        }
    question = ["weight_column", "balanced", "split", "split_column"]
    posed = _changed(task_spec, TaskSpec(task_spec.target), question)
    if list(problem.inputs) != [
        n for n in table.kinds if n not in table.left_out and not task_spec.role_of(n)
    ]:
        posed["inputs"] = list(problem.inputs)
    if table.kinds[task_spec.target] == "number":
        posed["task"] = "classes" if problem.classes else "number"
    if task_spec.filters:
        posed["filters"] = {test.column: _filter(test) for test in task_spec.filters}
    posed |= {"held_out_share": task_spec.held_out_share, "seed": task_spec.seed}
    settings = _changed(model, type(model)(), [field.name for field in fields(model)])
    lines = [
        "import engine\n",
        _call("table = engine.scan_table", [repr(file_name)], reading) + ".sample"
        if is_scanned
        else _call("table = engine.read_table", [repr(file_name)], reading),
        _call("experiment = engine.Experiment", ["table", repr(task_spec.target)], posed),
        _call(f"model = engine.{type(model).__name__}", [], settings),
        _call("model = experiment.fit", ["model"], {"steps": as_data(steps)} if steps else {}),
    ]
    if threshold := getattr(model, "threshold_", None):
        label = model.classes_.tolist()[threshold.label]
        lines.append(f"model = model.with_threshold({label!r}, {threshold.chance!r})")
    measure = "accuracy" if problem.classes else "R²"
    lines.append(f"\nprint('Held-out {measure}:', model.score(*experiment.held_out))")
    return "\n".join(lines) + "\n"
