"""A short script that makes the same model again through `engine`."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from pprint import pformat
from typing import Any

import pandas as pd

from engine.analysis.framing import Framing, RowFilter
from engine.analysis.problem import Fit
from engine.analysis.shaping import Step
from engine.analysis.steps import as_data
from engine.data.reading.choices import Choices, ColumnChoices
from engine.data.reading.table import Table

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
    model, problem, framing = fit.model, fit.problem, fit.problem.framing
    reading = _changed(asked, Choices(), ["sheet", "separator", "encoding", "header_row"])
    if asked.columns:
        names = list(asdict(ColumnChoices()))
        reading["columns"] = {
            name: _changed(own, ColumnChoices(), names)
            for name, own in asked.columns.items()
            if name in table.kinds
        }
    question = ["weight_column", "balanced", "split", "split_column"]
    posed = _changed(framing, Framing(framing.target), question)
    if list(problem.inputs) != [
        n for n in table.kinds if n not in table.left_out and not framing.role_of(n)
    ]:
        posed["inputs"] = list(problem.inputs)
    if table.kinds[framing.target] == "number":
        posed["task"] = "classes" if problem.classes else "number"
    if framing.filters:
        posed["filters"] = {test.column: _filter(test) for test in framing.filters}
    posed |= {"held_out_share": framing.held_out_share, "seed": framing.seed}
    settings = _changed(model, type(model)(), [field.name for field in fields(model)])
    lines = [
        "import engine\n",
        _call("table = engine.scan_table", [repr(file_name)], reading) + ".sample"
        if is_scanned
        else _call("table = engine.read_table", [repr(file_name)], reading),
        _call("experiment = engine.Experiment", ["table", repr(framing.target)], posed),
        _call(f"model = engine.{type(model).__name__}", [], settings),
        _call("model = experiment.fit", ["model"], {"steps": as_data(steps)} if steps else {}),
    ]
    if threshold := getattr(model, "threshold_", None):
        label = model.classes_.tolist()[threshold.label]
        lines.append(f"model = model.with_threshold({label!r}, {threshold.chance!r})")
    measure = "accuracy" if problem.classes else "R²"
    lines.append(f"\nprint('Held-out {measure}:', model.score(*experiment.held_out))")
    return "\n".join(lines) + "\n"
