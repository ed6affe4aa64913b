"""Saving the visitor's choices as a project, and making them again from one."""

from collections.abc import Callable
from datetime import date
from typing import Any, cast

from engine.data.reading.choices import Choices, Kind
from engine.data.reading.notes import list_in_words
from engine.editing import step_records
from engine.evaluation.decisions import DEFAULT_THRESHOLD
from engine.export.saving.envelope import require
from engine.models.registry import FAMILIES
from engine.models.settings import Control, settings_of
from engine.models.single_tree import SingleTree
from engine.render.wording import quoted
from explorer.state import candidates, sources, uploads
from explorer.state import project_file as saved
from explorer.state.candidates import Candidate
from explorer.state.choice import ChosenProblem, OpenedTable
from explorer.state.history import History
from explorer.state.model_settings import controls, set_value, values_set, within_host_limits
from explorer.state.project_file import PROJECT, Project
from explorer.state.session import queue_message, record, records_under
from explorer.state.sources import TableSource

_FILE_CHOICES = ("sheet", "separator", "encoding")


def _stop(control: Control, value: Any) -> list[Any]:
    """The control's own value that a saved one stands for, if there is one."""
    if control.several:
        is_listed = isinstance(value, list) and all(one in control.stops for one in value)
        return [tuple(value)] if is_listed else []
    return [stop for stop in control.stops if (stop, type(stop)) == (value, type(value))][:1]


def project_writer(chosen: ChosenProblem, with_rows: bool) -> Callable[[], bytes]:
    """The choices are gathered now, and written when it is called."""
    opened, source = chosen.opened, chosen.opened.source
    directions = record("directions", source.name)
    project = Project(
        _table(source, with_rows),
        reading_of(source),
        question_of(opened),
        dict(record("family")),
        values_set(controls()),
        directions.get("rise", []),
        directions.get("fall", []),
        [
            saved.Edited(target, estimator, step_records.as_data(history.steps))
            for (target, estimator), history in record("histories", source.name).items()
            if history.steps
        ],
        [
            saved.Pin(
                target,
                has_classes,
                pin.title,
                pin.family,
                dict(pin.values),
                step_records.as_data(pin.steps),
                dict(pin.directions),
                list(pin.inputs or ()),
                bool(pin.balanced),
            )
            for (target, has_classes), pins in candidates.all_pins(source.name).items()
            for pin in pins.values()
        ],
        [
            saved.Decision(
                target,
                positive,
                own.get("threshold", DEFAULT_THRESHOLD),
                own.get("miss", 1.0),
                own.get("false alarm", 1.0),
            )
            for (target, positive), own in records_under("decision", source.name).items()
            if own
        ],
        record("compare").get("measure"),
        record("compare").get("folds"),
    )
    return lambda: PROJECT.written(project)


def _table(source: TableSource, with_rows: bool) -> saved.Sample | saved.Toy | saved.OwnFile:
    parts: tuple[Any, ...] = source.key.parts
    kind, name, *more = parts
    if kind == "file":
        return saved.OwnFile(source.title, name, source.content() if with_rows else None)
    return saved.Toy(source.name, *more[:2]) if kind == "toy" else saved.Sample(source.name)


def reading_of(source: TableSource) -> saved.ReadingChoices:
    asked = source.asked
    columns = {name: own for name, own in record("columns", source.name).items() if own}
    sheet = None if asked.sheet is None else str(asked.sheet)
    return saved.ReadingChoices(sheet, asked.separator, asked.encoding, asked.header_row, columns)


def question_of(opened: OpenedTable) -> saved.TaskChoices:
    task_spec, asked, kinds = opened.task_spec, opened.question, opened.table.kinds
    filters = []
    for name in (test.column for test in task_spec.filters):
        levels, low, high = (
            asked.get((part, name, kinds[name])) for part in ("levels", "low", "high")
        )
        kind = cast(Kind, kinds[name])  # the app reads no column as durations
        filters.append(saved.Filter(name, kind, levels or [], low, high))
    return saved.TaskChoices(
        task_spec.target,
        task_spec.task,
        task_spec.positive,
        dict(task_spec.used),
        filters,
        task_spec.weight_column,
        task_spec.balanced,
        round(task_spec.held_out_share * 100),
        task_spec.split,
        task_spec.split_column,
        task_spec.seed,
    )


def wanted_table() -> str:
    """The name of the file that an opened project is waiting for, if one is."""
    waiting = record("project").get("waiting")
    return waiting.table.name if waiting else ""


def open_project(content: bytes) -> None:
    """Nothing changes unless the whole file is sound."""
    project = PROJECT.read(content, Project)
    with PROJECT.checking():
        _check(project)
    table, source = project.table, None
    if isinstance(table, saved.Sample):
        source = sources.sample(table.name)
    elif isinstance(table, saved.Toy):
        record("table").update(rows=table.rows, noise=table.noise)
        source = sources.toy(table.name, table.rows, table.noise, project.question.seed)
    elif table.content is not None:
        source = sources.keep_own(uploads.admitted(table.name, table.content))
    else:
        at_hand = (one for one in record("own files").values() if one.key.parts[1] == table.sha256)
        source = next(at_hand, None)
    record("project")["waiting"] = project
    record("table")["arrived"] = source


def _check(project: Project) -> None:
    table = project.table
    if isinstance(table, saved.Toy):
        is_known = table.name in sources.TOY_TITLES and table.rows in sources.TOY_SIZES
        require(is_known and 0 <= table.noise <= sources.MOST_NOISE, "there is no such toy table")
    require(
        not isinstance(table, saved.Sample) or table.name in sources.sample_titles(),
        "there is no such sample",
    )
    check_choices(project.reading, project.question.filters)
    for edited in project.edited:
        step_records.from_data(edited.steps)
    require(len(project.pins) <= 100 * candidates.MOST_PINS, "it has too many pins")
    for pin in project.pins:
        _candidate(pin)


def check_choices(reading: saved.ReadingChoices | None, filters: list[saved.Filter]) -> None:
    columns = reading.columns.items() if reading else ()
    given = {name: {k: v for k, v in own.items() if v is not None} for name, own in columns}
    Choices.from_json(Choices().changed(given).to_json())
    for test in filters:
        kind = {"number": float, "date": date}.get(test.kind, ())
        require(
            [end is None or isinstance(end, kind) for end in (test.low, test.high)],
            "a filter is amiss",
        )


def _candidate(pin: saved.Pin) -> Candidate:
    """Only with settings that the app offers, so that a file cannot order unbounded work."""
    estimator = FAMILIES[pin.family].estimator(pin.has_classes) if pin.family in FAMILIES else None
    if estimator is None:
        raise ValueError(f"there is no model {pin.family!r}")
    own = {
        name: about.control
        for name, about in within_host_limits(settings_of(estimator)).items()
        if about.control
    }
    values = {}
    for name, value in pin.values.items():
        require(
            name in own and len(_stop(own[name], value)),
            f"a pin’s {name} is not on offer",
        )
        (values[name],) = _stop(own[name], value)
    require(0 < len(pin.inputs) == len(set(pin.inputs)), "a pin’s columns are amiss")
    history = step_records.from_data(pin.steps)
    require(not history or issubclass(estimator, SingleTree), "only a single tree has edits")
    return Candidate(
        pin.title, pin.family, values, history, pin.directions, tuple(pin.inputs), pin.balanced
    )


def finish_opening(source: TableSource) -> None:
    """Apply the project that is waiting for its table, if there is one, to this table."""
    if not (project := record("project").pop("waiting", None)):
        return
    name = source.name
    for kind in ("question", "columns", "histories", "pins", "directions", "decision"):
        for own in records_under(kind, name).values():
            own.clear()
    record("table")["name"] = name
    restore_reading(project.reading, source)
    _restore_question(project.question, record("question", name))
    for kind, values in (("family", project.families), ("settings", {})):
        record(kind).clear()
        record(kind).update(values)
    record("directions", name).update(rise=project.rising, fall=project.falling)
    record("compare").update(measure=project.measure, folds=project.folds)
    for edited in project.edited:
        history = History([(), step_records.from_data(edited.steps)], at=1)
        record("histories", name)[edited.target, edited.estimator] = history
    for pin in project.pins:
        candidates.all_pins(name).setdefault((pin.target, pin.has_classes), {})[pin.title] = (
            _candidate(pin)
        )
    for one in project.decisions:
        decision = {"threshold": one.threshold, "miss": one.miss, "false alarm": one.false_alarm}
        record("decision", name, one.target, one.positive).update(decision)
    if unknown := _restore_settings(project.settings):
        queue_message(
            f"The app does not offer the project’s {list_in_words(unknown)}, so the usual is used."
        )
    if not isinstance(project.table, saved.OwnFile):
        return
    if not sources.has_column(source, project.question.target):
        record("project")["waiting"] = project
        queue_message(
            f"{quoted(source.title)} lacks the project’s target, {quoted(project.question.target)}."
        )
    elif project.table.sha256 != source.key.parts[1]:
        queue_message(
            "This is not the file that the project was saved with, so its results will differ."
        )


def restore_reading(reading: saved.ReadingChoices, source: TableSource) -> None:
    source.file_choices.update({name: getattr(reading, name) for name in _FILE_CHOICES})
    source.sheet_choices["header_row"] = reading.header_row
    record("columns", source.name).clear()
    record("columns", source.name).update(reading.columns)


def _restore_question(question: saved.TaskChoices, asked: dict[Any, Any]) -> None:
    target = question.target
    given: dict[Any, Any] = {
        "target": target,
        ("task", target): question.task,
        ("positive", target): question.positive,
        "weights": question.weight_column,
        "balanced": question.balanced,
        "split": question.split,
        ("split", question.split): question.split_column,
    }
    restore_rows(question.used, question.filters, asked)
    asked.update({name: value for name, value in given.items() if value is not None})
    record("hold-out").update(percent=question.held_out_percent, seed=question.seed)


def restore_rows(used: dict[str, bool], filters: list[saved.Filter], asked: dict[Any, Any]) -> None:
    """Which columns and rows are used."""
    asked |= {("used", name): is_used for name, is_used in used.items()}
    asked["filtered"] = [test.column for test in filters]
    for test in filters:
        asked |= {
            (part, test.column, test.kind): getattr(test, part)
            for part in ("levels", "low", "high")
        }


def _restore_settings(settings: dict[str, Any]) -> list[str]:
    """Returns those that no control has a stop for."""
    unknown = dict.fromkeys(settings)
    for group, name, control in controls():
        slot = f"{group}:{name}"
        for stop in _stop(control, settings[slot]) if slot in unknown else ():
            set_value(group, name, control, stop)
            del unknown[slot]
    return [quoted(slot.partition(":")[2]) for slot in unknown]
