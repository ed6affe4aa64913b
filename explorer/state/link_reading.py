"""Making a link's choices of table, task and model in the workspace.

A link can choose only what the app's own widgets offer. Any other value is refused, and the
default is used in its place.
"""

from dataclasses import dataclass
from typing import Any, get_args

from engine import InputError
from engine.data.cells.text import label_of
from engine.editing import step_records
from engine.evaluation.decisions import LARGEST_COST
from engine.models.registry import FAMILIES
from engine.problem.task_spec import Task
from explorer.state import checks, held_files, links, sources
from explorer.state.choice import ChosenProblem, OpenedTable, open_source
from explorer.state.file_reference import FileReference
from explorer.state.history import Steps
from explorer.state.link_format import PAGE_ROLES, RACE_PAGE, DataParameter, take_packed
from explorer.state.links import ValueRange
from explorer.state.model_settings import set_value
from explorer.state.race_settings import RACE, all_controls
from explorer.state.saved_model import SAVED
from explorer.state.session import queue_message, session_object, set_choice, view_state, workspace
from explorer.state.tree_session import tree_session_for
from explorer.state.view_state import WaitingLink
from explorer.state.workspace import (
    MAX_SEED,
    MAX_TOY_NOISE,
    Decision,
    QuantilePercent,
    SegmentChoices,
    TableChoices,
)

_MAX_EDITS = 100


@dataclass
class _Deferred:
    """A link's choices that belong to a problem, and so wait until that has been built."""

    edits: Steps | None = None
    decision: Decision | None = None
    segments: SegmentChoices | None = None


def apply_link(parameters: dict[str, str], page: str) -> None:
    """Apply the parameters that all pages share, and leave the rest pending for the widgets.

    If the link was made on an upload that the visitor lacks, it waits for that file.
    """
    links.make_pending(parameters)
    if _apply_table():
        _apply_task()
    if awaited := sources.awaited_table():
        awaited.target = parameters.get("target", awaited.target)
        view_state().waiting_link = WaitingLink(page, parameters) if "file" in parameters else None
        links.make_pending({})
        return
    apply_models(page)
    deferred = session_object(_Deferred)
    deferred.edits = take_packed("edits", list[Any], _checked_steps)
    deferred.segments = take_packed("segments", SegmentChoices, lambda choices: choices)
    if links.pending_parameters().keys() & set(Decision.__struct_fields__):
        apply_decision()


def _apply_table() -> bool:
    """Choose the table, with none of its earlier choices. Return whether the link names one."""
    work = workspace()
    for name, field, options in (
        ("rows", "toy_rows", sources.TOY_SIZES),
        ("noise", "toy_noise", ValueRange(0.0, MAX_TOY_NOISE)),
        ("seed", "seed", ValueRange(0, MAX_SEED)),
        ("holdout", "held_out_percent", range(5, 51, 5)),
    ):
        for value in links.take(name, options):
            set_choice(work, field, value)
    pending = links.pending_parameters()
    if "file" in pending:
        file_name = pending.pop("file")
        work.table = sources.own_name(file_name)
        reference = work.for_table(work.table).file or FileReference(file_name, "")
        work.tables[work.table] = TableChoices(reference)
    elif "table" in pending:
        built_in = list(sources.built_in_titles())
        work.table = (links.take("table", built_in) or built_in)[0]
        work.tables[work.table] = TableChoices()
    else:
        return False
    return True


def _apply_task() -> None:
    """Choose how the table is read, its target, and the rest of the Data page's choices."""
    work = workspace()
    choices = work.for_table(sources.current_name(work))
    if data := take_packed("data", DataParameter, _checked_data):
        choices.reading = data.reading or choices.reading
        choices.query, choices.steps = data.query, data.steps
        choices.used, choices.filters = data.used, data.filters
        choices.rising = data.directions.get("rise", [])
        choices.falling = data.directions.get("fall", [])
    try:
        source = sources.current_source()
        if source:
            _apply_columns(open_source(source))
    except InputError:  # the page will say why the table cannot be read
        pass


def _apply_columns(opened: OpenedTable) -> None:
    """Take the parameters whose options depend on the table's columns."""
    choices = opened.choices
    # These two come first, since the options of the others depend on them.
    for name, listed in (("target", list(opened.table.kinds)), ("split", opened.splits)):
        for value in links.take(name, listed):
            set_choice(choices, name, value)
    target = choices.for_target(opened.target)
    first_labels = list(map(label_of, opened.table.frame[opened.target].dropna().unique()[:3]))
    for name, owner, field, options in (
        ("task", target, "task", get_args(Task)),
        ("quantile", target, "quantile_percent", get_args(QuantilePercent)),
        ("exposure", target, "exposure_column", opened.columns_of("number")),
        ("positive", target, "positive", first_labels),
        ("split_by", choices, "split_column", opened.split_columns(choices.split)),
        ("weights", choices, "weight_column", opened.columns_of("number")),
        ("balanced", choices, "balanced", (False, True)),
    ):
        for value in links.take(name, options):
            set_choice(owner, field, value)


def _checked_data(data: DataParameter) -> DataParameter:
    checks.check_filters(data.filters)
    return data


def _checked_steps(data: list[Any]) -> Steps:
    if len(data) > _MAX_EDITS:
        raise ValueError("too many edits")
    return step_records.from_data(data)


def apply_models(page: str) -> None:
    """Take the families and their settings. Any that the link leaves out is at its default."""
    work = workspace()
    work.families.clear()
    work.settings.clear()
    page_roles = PAGE_ROLES.get(page, ())
    model = None
    if links.pending_parameters().get("model") == SAVED:
        work.model = links.pending_parameters().pop("model")
        if not held_files.find(view_state().files.model):
            queue_message(
                "This link was made with a saved model. Drop its file in to see that one."
            )
    for name, roles in (("tree", ("tree",)), ("ensemble", ("ensemble",)), ("model", page_roles)):
        options = [key for key, family in FAMILIES.items() if family.role in roles]
        for key in links.take(name, options):
            work.families[FAMILIES[key].role] = key
            if name == "model":
                model = work.model = key
    page_group = RACE if page == RACE_PAGE else ""
    if page_roles:
        first = next(key for key, family in FAMILIES.items() if family.role in page_roles)
        page_group = FAMILIES[model or work.families.get(page_roles[0], first)].group
    _apply_settings(page_group)


def _apply_settings(page_group: str) -> None:
    """Take the settings: those of the page's model by plain name, and any as "group.name"."""
    pending = links.pending_parameters()
    tried = set()
    for group, setting, control in all_controls():
        name = setting if group == page_group and setting in pending else f"{group}.{setting}"
        if name not in pending:
            continue
        tried.add(name)
        texts = pending[name].split(",") if control.several else [pending[name]]
        stops = [stop for text in texts for stop in links.matches(name, text, control.stops)]
        if len(stops) == len(texts):
            set_value(group, setting, tuple(stops) if control.several else stops[0])
            del pending[name]
    # A name can have several controls, so a value is refused only after all have been tried.
    for name in tried & pending.keys():
        links.refuse(name, pending.pop(name))


def apply_decision() -> None:
    """Take the threshold and the costs. Those that the link leaves out are at their defaults."""
    decision = session_object(_Deferred).decision = Decision()
    for name, highest in (
        ("threshold", 1.0),
        ("miss", LARGEST_COST),
        ("false_alarm", LARGEST_COST),
    ):
        for value in links.take(name, ValueRange(0.0, highest)):
            set_choice(decision, name, value)


def apply_deferred(chosen: ChosenProblem) -> None:
    """Apply a link's edits, threshold and segments, now that their problem is known."""
    deferred = session_object(_Deferred)
    if deferred.edits is not None and (session := tree_session_for(chosen)).has_tree:
        # The edits of a saved tree wait for its file, and are not made to another tree.
        if workspace().model == SAVED and not session.saved:
            return
        session.history.push(deferred.edits)
    if deferred.decision and len(classes := chosen.problem.classes) == 2:
        chosen.target_choices.decisions[classes[chosen.problem.positive]] = deferred.decision
    if deferred.segments:
        chosen.target_choices.segments = deferred.segments
    deferred.edits = deferred.decision = deferred.segments = None
