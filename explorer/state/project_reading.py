"""Opening a project file: checking it, finding its table, and making its choices again.

This takes two steps. `open_project` runs in the uploader's callback and leaves the project waiting.
`finish_opening` applies it once its table is there, which may be only after another upload.
"""

from datetime import date
from typing import Any

from engine.data.reading.choices import Choices
from engine.data.reading.notes import list_in_words
from engine.editing import step_records
from engine.export.saving.envelope import require
from engine.models.registry import FAMILIES
from engine.models.settings import Control, settings_of
from engine.render.wording import quoted
from explorer.state import candidates, sources, uploads
from explorer.state import project_file as saved
from explorer.state.candidates import Candidate
from explorer.state.choice import FILTER_PARTS
from explorer.state.history import History
from explorer.state.model_settings import controls, set_value, within_host_limits
from explorer.state.project_file import PROJECT, Project
from explorer.state.session import queue_message, record, records_under
from explorer.state.sources import TableSource

# The records that belong to one table, and that a project replaces.
_TABLE_RECORDS = ("task", "columns", "histories", "pins", "directions", "decision")


def open_project(content: bytes) -> None:
    """Read a project, and leave it waiting for its table. A damaged file changes nothing."""
    project = PROJECT.read(content, Project)
    with PROJECT.checking():
        _check(project)
    source = _find_table(project)
    record("project")["awaiting table"] = project
    record("table")["arrived"] = source


def awaited_file() -> str:
    """Return the name of the file that an opened project is waiting for, or an empty string."""
    project = record("project").get("awaiting table")
    return project.table.name if project else ""


def _find_table(project: Project) -> TableSource | None:
    """Return the project's table, or None if it is a file that the visitor has yet to upload."""
    table = project.table
    if isinstance(table, saved.Sample):
        return sources.sample(table.name)
    if isinstance(table, saved.Toy):
        record("table").update(rows=table.rows, noise=table.noise)
        return sources.toy(table.name, table.rows, table.noise, project.task.seed)
    if table.content is not None:
        return sources.add_own_file(uploads.admit(table.name, table.content))
    own_files = record("own files").values()
    return next((source for source in own_files if source.digest == table.sha256), None)


def _check(project: Project) -> None:
    """Raise if the project names a table, a filter, an edit or a model that the app cannot make."""
    table = project.table
    if isinstance(table, saved.Toy):
        is_known = table.name in sources.TOY_TITLES and table.rows in sources.TOY_SIZES
        is_known = is_known and 0 <= table.noise <= sources.MAX_TOY_NOISE
        require(is_known, "there is no such toy table")
    elif isinstance(table, saved.Sample):
        require(table.name in sources.sample_titles(), "there is no such sample")
    check_table_choices(project.reading, project.task.filters)
    for edited in project.edited:
        step_records.from_data(edited.steps)
    require(len(project.pins) <= 100 * candidates.MAX_PINS, "it has too many pins")
    for pin in project.pins:
        _pinned_candidate(pin)


def check_table_choices(reading: saved.ReadingChoices | None, filters: list[saved.Filter]) -> None:
    """Raise if a choice about a column, or an end of a filter, has the wrong type."""
    columns = reading.columns if reading else {}
    given = {name: sources.without_none(choices) for name, choices in columns.items()}
    Choices.from_json(Choices().changed(given).to_json())  # reading JSON checks every field
    for row_filter in filters:
        end_type = {"number": float, "date": date}.get(row_filter.kind, ())
        ends = (row_filter.low, row_filter.high)
        require([end is None or isinstance(end, end_type) for end in ends], "a filter is amiss")


def _matching_stop(control: Control, value: Any) -> list[Any]:
    """Return the control's stop for a saved value, in a list that is empty if there is none."""
    if control.several:
        is_listed = isinstance(value, list) and all(item in control.stops for item in value)
        return [tuple(value)] if is_listed else []
    return [stop for stop in control.stops if (stop, type(stop)) == (value, type(value))][:1]


def _pinned_candidate(pin: saved.Pin) -> Candidate:
    """Return a saved pin's candidate.

    It may have only the settings that the app offers, so that a file cannot order unbounded work.
    """
    family = FAMILIES.get(pin.family)
    if not (family and (estimator := family.estimator(pin.has_classes))):
        raise ValueError(f"there is no model {pin.family!r}")
    declared = within_host_limits(settings_of(estimator))
    values = {}
    for name, value in pin.values.items():
        control = declared[name].control if name in declared else None
        stops = _matching_stop(control, value) if control else []
        require(bool(stops), f"a pin’s {name} is not on offer")
        values[name] = stops[0]
    require(0 < len(pin.inputs) == len(set(pin.inputs)), "a pin’s columns are amiss")
    steps = step_records.from_data(pin.steps)
    require(not steps or family.editable, "only a single tree has edits")
    return Candidate(
        pin.title, pin.family, values, steps, pin.directions, tuple(pin.inputs), pin.balanced
    )


def finish_opening(source: TableSource) -> None:
    """Apply the project that is waiting for its table, if there is one, to this table."""
    if not (project := record("project").pop("awaiting table", None)):
        return
    for kind in _TABLE_RECORDS:
        for choices in records_under(kind, source.name).values():
            choices.clear()
    record("table")["name"] = source.name
    restore_reading(project.reading, source)
    _restore_task(project.task, record("task", source.name))
    _restore_models(project, source.name)
    if not isinstance(project.table, saved.OwnFile):
        return
    if not sources.has_column(source, project.task.target):
        record("project")["awaiting table"] = project
        queue_message(
            f"{quoted(source.title)} lacks the project’s target, {quoted(project.task.target)}."
        )
    elif project.table.sha256 != source.digest:
        queue_message(
            "This is not the file that the project was saved with, so its results will differ."
        )


def restore_reading(reading: saved.ReadingChoices, source: TableSource) -> None:
    """Record how the file is to be read."""
    source.file_choices.update(
        sheet=reading.sheet, separator=reading.separator, encoding=reading.encoding
    )
    source.sheet_choices["header_row"] = reading.header_row
    record("columns", source.name).clear()
    record("columns", source.name).update(reading.columns)


def restore_selection(
    used: dict[str, bool], filters: list[saved.Filter], choices: dict[Any, Any]
) -> None:
    """Record, among a table's task choices, which columns and rows are used."""
    choices |= {("used", name): is_used for name, is_used in used.items()}
    choices["filtered"] = [row_filter.column for row_filter in filters]
    for row_filter in filters:
        for part in FILTER_PARTS:
            choices[part, row_filter.column, row_filter.kind] = getattr(row_filter, part)


def _restore_task(task: saved.TaskChoices, choices: dict[Any, Any]) -> None:
    given: dict[Any, Any] = {
        "target": task.target,
        ("task", task.target): task.task,
        ("positive", task.target): task.positive,
        "weights": task.weight_column,
        "balanced": task.balanced,
        "split": task.split,
        ("split", task.split): task.split_column,
    }
    restore_selection(task.used, task.filters, choices)
    choices.update(sources.without_none(given))
    record("hold-out").update(percent=task.held_out_percent, seed=task.seed)


def _restore_models(project: Project, source_name: str) -> None:
    """Record the project's families, settings, edits, pins and thresholds."""
    record("family").clear()
    record("family").update(project.families)
    record("directions", source_name).update(rise=project.rising, fall=project.falling)
    record("compare").update(measure=project.measure, folds=project.folds)
    for edited in project.edited:
        history = History([(), step_records.from_data(edited.steps)], position=1)
        record("histories", source_name)[edited.target, edited.estimator] = history
    for pin in project.pins:
        pins = candidates.all_pins(source_name).setdefault((pin.target, pin.has_classes), {})
        pins[pin.title] = _pinned_candidate(pin)
    for decision in project.decisions:
        costs = {"miss": decision.miss, "false alarm": decision.false_alarm}
        recorded = record("decision", source_name, decision.target, decision.positive)
        recorded.update(costs, threshold=decision.threshold)
    if unknown := _restore_settings(project.settings):
        queue_message(
            f"The app does not offer the project’s {list_in_words(unknown)}, so the usual is used."
        )


def _restore_settings(settings: dict[str, Any]) -> list[str]:
    """Record the settings, and return the quoted names of those whose value no control offers."""
    record("settings").clear()
    remaining = dict(settings)
    for group, name, control in controls():
        slot = f"{group}:{name}"
        if slot in remaining and (stops := _matching_stop(control, remaining[slot])):
            set_value(group, name, control, stops[0])
            del remaining[slot]
    return [quoted(slot.partition(":")[2]) for slot in remaining]
