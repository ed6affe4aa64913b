"""Choosing the rows of a table on which a saved model's report is measured."""

from contextlib import suppress
from dataclasses import replace

from engine.data.cells.text import label_of
from engine.data.reading.notes import quote
from engine.data.table import Table
from engine.errors import InputError
from engine.export.report_content import ReportContent, ReportHeading, gains_for
from engine.export.table_inputs import encode_table
from engine.inspection.chosen_segments import chosen_segments_of
from engine.models.base import Estimator
from engine.models.checks import class_names
from engine.native.arrays import frozen
from engine.problem.building import build_problem, usable_rows
from engine.problem.given_rows import fit_on_given_rows
from engine.problem.numeric_target import weighted_target
from engine.problem.problem import Fit
from engine.problem.provenance import fingerprint_of, provenance_of
from engine.problem.task_spec import TaskSpec
from engine.render.wording import counted


def report_on_table(
    model: Estimator,
    table: Table,
    heading: ReportHeading,
    target: str | None = None,
    positive: str | None = None,
) -> tuple[ReportContent, list[str]]:
    """Return a model's report on a table, and notes on which of its rows were used.

    If this is the table that the model was made from, only its held-out rows are measured, as in
    the app. Of any other table all usable rows are.
    """
    provenance = provenance_of(model)
    spec = provenance.task_spec if provenance else TaskSpec("")
    spec = replace(spec, target=target or spec.target or likely_target(model, table))
    if absent := [name for name in spec.needed_columns if name not in table.kinds]:
        advice = " Name the true outcomes with --target." if spec.target in absent else ""
        raise InputError(table.lacking(*absent) + advice)
    tested = _as_tested(model, table, spec)
    # The tree that an ensemble carries was fitted before the ensemble saw the held-out rows.
    is_seen = bool(provenance and provenance.is_refitted and not chosen_segments_of(model))
    if tested and not is_seen:
        rows = counted(len(tested.problem.held_out_rows), "held-out row")
        note = f"This is the table that the model was made from, so its {rows} are measured."
        return ReportContent(tested, gains_for(tested, positive), heading), [note]
    frame, excluded = usable_rows(table.frame, spec)
    if not len(frame):
        raise InputError(f"No row of the file has a value of {quote(spec.target)} to measure by.")
    features = encode_table(model, replace(table, frame=frame))
    fit = fit_on_given_rows(model, features, *weighted_target(frame, spec), spec.target)
    notes = [f"Set aside: {count:,} {reason}." for reason, count in excluded.items()]
    return ReportContent(fit, gains_for(fit, positive), heading, bool(tested)), notes


def _as_tested(model: Estimator, table: Table, spec: TaskSpec) -> Fit | None:
    """Divide the table as the model's own was, if it turns out to hold the same rows."""
    provenance = provenance_of(model)
    inputs = {column.name for column in model.schema_.columns}
    if not (provenance and {*inputs, spec.split_column or spec.target} <= set(table.kinds)):
        return None
    used = tuple((name, name in inputs) for name in table.kinds)
    spec = replace(spec, used=used, task="classes" if class_names(model) else spec.task or "number")
    with suppress(InputError):  # a table that cannot be divided is another table
        problem = build_problem(table, spec)
        if fingerprint_of(problem) == provenance.fingerprint:
            return Fit(problem, model, frozen(model.encode(problem.inputs, warn=False)))
    return None


def likely_target(model: Estimator, table: Table) -> str:
    """Return the one column that is not an input and could be the target, or ask which it is."""
    inputs, classes = {column.name for column in model.schema_.columns}, set(class_names(model))

    def could_be(name: str) -> bool:
        if not classes:
            return table.kinds[name] == "number"
        return set() < set(map(label_of, table.frame[name].dropna().unique())) <= classes

    found = [name for name in table.kinds if name not in inputs and could_be(name)]
    if len(found) != 1:
        raise InputError("The model does not record its target. Name that column with --target.")
    return found[0]
