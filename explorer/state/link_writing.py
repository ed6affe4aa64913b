"""Turning the visitor's choices of table, task and model into a link's parameters."""

from typing import Any

import msgspec

from engine.models.registry import FAMILIES
from explorer.state import candidates, links, project
from explorer.state.choice import DEFAULT_HELD_OUT_PERCENT, ChosenProblem
from explorer.state.history import Steps
from explorer.state.link_format import PAGE_ROLES, RACE_PAGE, TableChoices, all_controls, packed
from explorer.state.model_settings import family_for, values_set
from explorer.state.race_settings import RACE
from explorer.state.session import record


def table_parameters(chosen: ChosenProblem) -> dict[str, str]:
    """Return the parameters for the table and the task. Most defaults are left out."""
    source = chosen.opened.source
    task_spec = chosen.problem.task_spec
    values: dict[str, Any] = {"file": source.title} if source.digest else {"table": source.name}
    if source.toy_shape:
        values["rows"], values["noise"] = source.toy_shape
    values |= {"target": task_spec.target, "seed": task_spec.seed}

    reading = project.saved_reading(source)
    task = project.saved_task(chosen.opened)
    is_overridden = any(msgspec.structs.astuple(reading)) or reading.header_row == 0
    directions = {verb: names for verb, names in record("directions", source.name).items() if names}
    data = TableChoices(reading if is_overridden else None, task.used, task.filters, directions)
    percent = task.held_out_percent
    optional = {
        "task": task_spec.task,
        "positive": task_spec.positive,
        "holdout": None if percent == DEFAULT_HELD_OUT_PERCENT else percent,
        "split": None if task_spec.split == "random" else task_spec.split,
        "split_by": task_spec.split_column,
        "weights": task_spec.weight_column,
        "balanced": task_spec.balanced,
        "data": None if data == TableChoices() else packed(data),
    }
    return _as_text(values | {name: value for name, value in optional.items() if value})


def model_parameters(page: str, chosen: ChosenProblem) -> tuple[dict[str, str], Steps]:
    """Return the parameters for the families and settings, and the edits of the tree.

    The settings of the page's own model go by their plain names, and the others as "group.name".
    """
    parameters: dict[str, Any] = {}
    settings = values_set(all_controls())
    edits = candidates.of_family(family_for("tree", chosen), chosen).steps
    page_group = RACE if page == RACE_PAGE else ""
    page_role = None
    if roles := PAGE_ROLES.get(page, ()):
        name = candidates.current_name(chosen) if len(roles) > 1 else family_for(roles[0], chosen)
        pin = candidates.pins(chosen).get(name)
        parameters["model"] = pin.family if pin else name
        family = FAMILIES[parameters["model"]]
        page_group, page_role = family.group, family.role
        if pin:
            # A link holds no pins, so it gives the pin's family the pin's settings and edits.
            settings |= {f"{page_group}:{setting}": value for setting, value in pin.values.items()}
            if pin.steps or page_group == "tree":
                edits = pin.steps
    for role, default in (("tree", "cart"), ("ensemble", "forest")):
        if role != page_role and (name := record("family").get(role, default)) != default:
            parameters[role] = name
    for slot, value in settings.items():
        parameters[slot.removeprefix(f"{page_group}:").replace(":", ".")] = value
    return _as_text(parameters), edits


def _as_text(values: dict[str, Any]) -> dict[str, str]:
    return {name: links.text_of(name, value) for name, value in values.items()}
