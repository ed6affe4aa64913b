"""Making a link's choices of table, task and model in the session's records.

A link can choose only what the app's own widgets offer. Any other value is refused, and the
default is used in its place.
"""

from typing import Any

from engine import InputError
from engine.data.cells.text import label_of
from engine.editing import step_records
from engine.models.registry import FAMILIES
from explorer.state import links, project_reading, sources
from explorer.state import project_file as saved
from explorer.state.choice import open_source
from explorer.state.history import Steps
from explorer.state.link_format import (
    LEARN_PAGE,
    PAGE_ROLES,
    RACE_PAGE,
    TableChoices,
    all_controls,
    take_packed,
)
from explorer.state.links import Span
from explorer.state.model_settings import set_value
from explorer.state.race_settings import RACE
from explorer.state.session import record
from explorer.state.sources import TableSource

_MAX_EDITS = 100


def apply_link(parameters: dict[str, str], page: str, own_file: TableSource | None) -> None:
    """Apply the parameters that all pages share, and leave the rest pending for the widgets.

    `own_file` is the visitor's table for a link that was made on an upload.
    """
    pending = links.pending_parameters()
    pending.clear()
    pending.update({name: text for name, text in parameters.items() if name != "file"})
    names_table = _apply_table(own_file)
    _apply_task(sources.current_source(), from_scratch=names_table)
    # A link to a lesson leaves the visitor's models alone.
    if names_table or page != LEARN_PAGE:
        _apply_models(page)


def _apply_table(own_file: TableSource | None) -> bool:
    """Choose the table and the hold-out. Return whether the link names a table."""
    table = record("table")
    hold_out = record("hold-out")
    built_in = [*sources.sample_titles(), *sources.TOY_TITLES]
    named = [own_file.name] if own_file else links.take("table", built_in)
    if named:
        table.clear()
        table["name"] = named[0]
        hold_out.clear()
    for name, choices, slot, options in (
        ("rows", table, "rows", sources.TOY_SIZES),
        ("noise", table, "noise", Span(0.0, sources.MAX_TOY_NOISE)),
        ("seed", hold_out, "seed", Span(0, 2**31 - 1)),
        ("holdout", hold_out, "percent", range(5, 51, 5)),
    ):
        for value in links.take(name, options):
            choices[slot] = value
    return bool(named)


def _apply_task(source: TableSource, from_scratch: bool) -> None:
    """Choose how the table is read, its target, and the rest of the Data page's choices."""
    choices = record("task", source.name)
    directions = record("directions", source.name)
    if from_scratch:
        choices.clear()
        directions.clear()
        project_reading.restore_reading(saved.AUTOMATIC_READING, source)
    if data := take_packed("data", TableChoices, _checked_table_choices):
        project_reading.restore_selection(data.used, data.filters, choices)
        directions.update(data.directions)
        if data.reading:
            project_reading.restore_reading(data.reading, source)
    try:
        opened = open_source(source)
    except InputError:  # the page will say why
        return
    # These two come first, since the options of the others depend on them.
    for name, listed in (("target", list(opened.table.kinds)), ("split", opened.splits)):
        for value in links.take(name, listed):
            choices[name] = value
    target = opened.target
    split = choices.get("split", "random")
    first_labels = list(map(label_of, opened.table.frame[target].dropna().unique()[:3]))
    for name, slot, options in (
        ("task", ("task", target), ("classes", "number")),
        ("positive", ("positive", target), first_labels),
        ("split_by", ("split", split), opened.split_columns(split)),
        ("weights", "weights", opened.columns_of("number")),
        ("balanced", "balanced", (False, True)),
    ):
        for value in links.take(name, options):
            choices[slot] = value


def _checked_table_choices(data: TableChoices) -> TableChoices:
    project_reading.check_table_choices(data.reading, data.filters)
    return data


def _apply_models(page: str) -> None:
    """Choose the families and their settings, and set the edits aside for `take_edits`."""
    families = record("family")
    families.clear()
    record("settings").clear()
    page_roles = PAGE_ROLES.get(page, ())
    for name, roles in (("tree", ("tree",)), ("ensemble", ("ensemble",)), ("model", page_roles)):
        options = [key for key, family in FAMILIES.items() if family.role in roles]
        for key in links.take(name, options):
            families[FAMILIES[key].role] = key
            if name == "model":
                families["latest"] = key
    page_group = RACE if page == RACE_PAGE else ""
    if page_roles:
        first = next(key for key, family in FAMILIES.items() if family.role in page_roles)
        page_group = FAMILIES[families.get("latest") or families.get(page_roles[0], first)].group
    _apply_settings(page_group)
    record("address")["edits"] = take_packed("edits", list[Any], _checked_steps)


def _checked_steps(data: list[Any]) -> Steps:
    if len(data) > _MAX_EDITS:
        raise ValueError("too many edits")
    return step_records.from_data(data)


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
            set_value(group, setting, control, stops if control.several else stops[0])
            del pending[name]
    # A name can have several controls, so a value is refused only after all have been tried.
    for name in tried & pending.keys():
        links.refuse(name, pending.pop(name))
