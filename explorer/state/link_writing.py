"""Turning the visitor's choices of table, task and model into a link's parameters."""

from typing import Any

from engine.editing import step_records
from engine.models.registry import FAMILIES, Role
from explorer.state import candidates, links
from explorer.state.candidates import Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.link_format import PAGE_ROLES, RACE_PAGE, DataParameter, packed
from explorer.state.model_settings import family_for, family_values, setting_slot
from explorer.state.race_settings import RACE
from explorer.state.saved_model import SAVED
from explorer.state.session import is_chosen, workspace
from explorer.state.tree_session import tree_session_for
from explorer.state.workspace import Decision, ReadingOverrides, SegmentChoices, compacted

_DEFAULT_FAMILIES: dict[Role, str] = {"tree": "cart", "ensemble": "forest"}


def parameters_for(page: str, chosen: ChosenProblem) -> dict[str, str]:
    """Return the parameters for the table, the models, the threshold, the edits and the segments.

    Most defaults are left out. A link holds no pins, so if the page shows one, the link gives that
    model's settings, edits and columns to its family. Of a saved model it holds only the edits.
    """
    roles = PAGE_ROLES.get(page, ())
    name = candidates.current_name(chosen) if len(roles) > 1 else None
    session = tree_session_for(chosen)
    shows_saved = name == SAVED or (roles == ("tree",) and bool(session.saved))
    name = None if shows_saved else name
    pin = candidates.pinned(chosen).get(name or "")
    model = pin.family if pin else name or (family_for(roles[0], chosen) if roles else None)
    values = _table_values(chosen, pin) | _model_values(page, model, pin, chosen)
    decision = chosen.decision
    values |= {
        field: getattr(decision, field)
        for field in Decision.__struct_fields__
        if is_chosen(decision, field)
    }
    tree = candidates.of_family(family_for("tree", chosen), chosen)
    steps = (pin if pin and FAMILIES[pin.family].role == "tree" else tree).steps
    if shows_saved:
        values["model"], steps = SAVED, session.history.steps if session.saved else ()
    if steps:
        values["edits"] = packed(step_records.as_data(steps))
    if (segments := compacted(chosen.target_choices.segments)) != SegmentChoices():
        values["segments"] = packed(segments)
    if pin:
        values["pin"] = candidates.pins(chosen)[name or ""].number
    return {name: links.text_of(name, value) for name, value in values.items()}


def _table_values(chosen: ChosenProblem, pin: Candidate | None) -> dict[str, Any]:
    source = chosen.opened.source
    task_spec = chosen.problem.task_spec
    values: dict[str, Any] = (
        {"file": source.title} if source.choices.file else {"table": source.name}
    )
    if source.toy_shape:
        values["rows"], values["noise"] = source.toy_shape
    values |= {"target": task_spec.target, "seed": task_spec.seed}
    data = _data_parameter(chosen, pin)
    work = workspace()
    optional = {
        "task": task_spec.task,
        "quantile": round(100 * task_spec.quantile) if task_spec.task == "quantile" else None,
        "exposure": task_spec.exposure_column,
        "positive": task_spec.positive,
        "holdout": work.held_out_percent if is_chosen(work, "held_out_percent") else None,
        "split": None if task_spec.split == "random" else task_spec.split,
        "split_by": task_spec.split_column,
        "weights": task_spec.weight_column,
        "balanced": pin.balanced if pin else task_spec.balanced,
        "data": None if data == DataParameter() else packed(data),
    }
    return values | {name: value for name, value in optional.items() if value}


def _data_parameter(chosen: ChosenProblem, pin: Candidate | None) -> DataParameter:
    choices = chosen.opened.choices
    reading = compacted(choices.reading)
    used = dict(chosen.problem.task_spec.used)
    rising, falling = choices.rising, choices.falling
    if pin and pin.inputs:
        used |= {
            name: name in pin.inputs for name in sorted({*pin.inputs} ^ {*chosen.problem.inputs})
        }
    if pin and FAMILIES[pin.family].monotone:
        rising = [name for name, sign in pin.directions.items() if sign > 0]
        falling = [name for name, sign in pin.directions.items() if sign < 0]
    reading_given = None if reading == ReadingOverrides() else reading
    data = DataParameter(reading_given, choices.query, choices.steps, used, chosen.opened.filters)
    if rising:
        data.directions["rise"] = rising
    if falling:
        data.directions["fall"] = falling
    return data


def _model_values(
    page: str, model: str | None, pin: Candidate | None, chosen: ChosenProblem
) -> dict[str, Any]:
    """Return the families and their settings.

    The settings of the page's own model go by their plain names, and the others as "group.name".
    """
    work = workspace()
    values: dict[str, Any] = {"model": model} if model else {}
    family = FAMILIES[model] if model else None
    page_group = family.group if family else (RACE if page == RACE_PAGE else "")
    for role, default in _DEFAULT_FAMILIES.items():
        name = work.families.get(role, default)
        if name != default and not (family and family.role == role):
            values[role] = name
    settings = dict(work.settings)
    if pin:
        in_effect = family_values(pin.family, chosen)
        settings |= {
            setting_slot(page_group, name): value
            for name, value in pin.values.items()
            if name not in in_effect or repr(value) != repr(in_effect[name])
        }
    for slot, value in settings.items():
        values[slot.removeprefix(f"{page_group}:").replace(":", ".")] = value
    return values
