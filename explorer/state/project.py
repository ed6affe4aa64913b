"""Saving the visitor's choices as a project file. `project_reading` opens one again."""

from collections.abc import Callable
from typing import cast

from engine.data.reading.choices import Kind
from engine.editing import step_records
from engine.evaluation.decisions import DEFAULT_THRESHOLD
from explorer.state import candidates
from explorer.state import project_file as saved
from explorer.state.choice import ChosenProblem, OpenedTable
from explorer.state.model_settings import controls, values_set
from explorer.state.project_file import PROJECT, Project
from explorer.state.session import record, records_under
from explorer.state.sources import TableSource


def project_writer(chosen: ChosenProblem, with_rows: bool) -> Callable[[], bytes]:
    """Gather the present choices, and return a function that writes them as a project file.

    The function needs no session, so a download button can call it from another thread.
    """
    source = chosen.opened.source
    directions = record("directions", source.name)
    project = Project(
        table=_saved_table(source, with_rows),
        reading=saved_reading(source),
        task=saved_task(chosen.opened),
        families=dict(record("family")),
        settings=values_set(controls()),
        rising=directions.get("rise", []),
        falling=directions.get("fall", []),
        edited=_saved_edits(source),
        pins=_saved_pins(source),
        decisions=_saved_decisions(source),
        measure=record("compare").get("measure"),
        folds=record("compare").get("folds"),
    )
    return lambda: PROJECT.written(project)


def saved_reading(source: TableSource) -> saved.ReadingChoices:
    """Return the visitor's overrides of how this file is read."""
    overrides = source.overrides
    columns = {name: given for name, given in record("columns", source.name).items() if given}
    sheet = None if overrides.sheet is None else str(overrides.sheet)
    return saved.ReadingChoices(
        sheet, overrides.separator, overrides.encoding, overrides.header_row, columns
    )


def saved_task(opened: OpenedTable) -> saved.TaskChoices:
    """Return the target, inputs, filters, weights and hold-out that are chosen for this table."""
    task_spec = opened.task_spec
    filters = []
    for row_filter in task_spec.filters:
        levels, low, high = opened.filter_choices(row_filter.column)
        kind = cast(Kind, opened.table.kinds[row_filter.column])  # the app reads no durations
        filters.append(saved.Filter(row_filter.column, kind, levels or [], low, high))
    return saved.TaskChoices(
        target=task_spec.target,
        task=task_spec.task,
        positive=task_spec.positive,
        used=dict(task_spec.used),
        filters=filters,
        weight_column=task_spec.weight_column,
        balanced=task_spec.balanced,
        held_out_percent=round(task_spec.held_out_share * 100),
        split=task_spec.split,
        split_column=task_spec.split_column,
        seed=task_spec.seed,
    )


def _saved_table(source: TableSource, with_rows: bool) -> saved.Sample | saved.Toy | saved.OwnFile:
    if source.digest:
        return saved.OwnFile(source.title, source.digest, source.content() if with_rows else None)
    if source.toy_shape:
        return saved.Toy(source.name, *source.toy_shape)
    return saved.Sample(source.name)


def _saved_edits(source: TableSource) -> list[saved.EditedTree]:
    return [
        saved.EditedTree(target, estimator, step_records.as_data(history.steps))
        for (target, estimator), history in record("histories", source.name).items()
        if history.steps
    ]


def _saved_pins(source: TableSource) -> list[saved.Pin]:
    return [
        saved.Pin(
            target=target,
            has_classes=has_classes,
            title=pin.title,
            family=pin.family,
            values=dict(pin.values),
            steps=step_records.as_data(pin.steps),
            directions=dict(pin.directions),
            inputs=list(pin.inputs or ()),
            balanced=bool(pin.balanced),
        )
        for (target, has_classes), pins in candidates.all_pins(source.name).items()
        for pin in pins.values()
    ]


def _saved_decisions(source: TableSource) -> list[saved.Decision]:
    return [
        saved.Decision(
            target=target,
            positive=positive,
            threshold=decision.get("threshold", DEFAULT_THRESHOLD),
            miss=decision.get("miss", 1.0),
            false_alarm=decision.get("false alarm", 1.0),
        )
        for (target, positive), decision in records_under("decision", source.name).items()
        if decision
    ]
