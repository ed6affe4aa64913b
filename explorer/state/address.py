"""The address bar: it follows the visitor's choices, and a link makes them again.

Names and values here are public. A link can choose only what the app's own widgets offer.
"""

import base64
import binascii
import zlib
from collections.abc import Callable
from typing import Any, Literal

import msgspec
import streamlit as st

from engine import InputError
from engine.data.cells.text import label_of
from engine.data.reading.notes import list_in_words
from engine.editing import step_records
from engine.export.saving.envelope import SavedRecord
from engine.models.registry import FAMILIES, Role
from explorer.runtime.private_apis import is_history_navigation
from explorer.state import candidates, links, project, sources
from explorer.state import project_file as saved
from explorer.state.choice import ChosenProblem, open_source
from explorer.state.links import Span
from explorer.state.model_settings import (
    SettingControl,
    controls,
    family_for,
    set_value,
    values_set,
)
from explorer.state.race_settings import RACE, race_controls
from explorer.state.session import queue_message, record
from explorer.state.sources import TableSource
from explorer.state.tree_session import tree_session_for

_ROLES: dict[str, tuple[Role, ...]] = {
    "Grow": ("tree",),
    "Prune": ("tree",),
    "Ensemble": ("ensemble",),
    "Compare": ("tree", "ensemble", "baseline"),
    "Apply": ("tree", "ensemble", "baseline"),
}
_RACE_PAGE, _LEARN_PAGE = "XGBoost vs LightGBM", "Learn"
_MOST_PARAMETERS = 100
_MOST_UNPACKED_BYTES = 200_000
_MOST_EDITS = 100
# Added by mail programs and the like.
_TRACKING = ("utm_", "fbclid", "gclid")


class _Data(SavedRecord, frozen=True, omit_defaults=True):
    """The choices about a table that are too many for parameters of their own."""

    reading: saved.ReadingChoices | None = None
    used: dict[str, bool] = {}  # noqa: RUF012  (msgspec copies an empty default)
    filters: list[saved.Filter] = []  # noqa: RUF012
    directions: dict[Literal["rise", "fall"], list[str]] = {}  # noqa: RUF012


def packed(data: Any) -> str:
    return (
        base64.urlsafe_b64encode(zlib.compress(msgspec.json.encode(data), 9)).decode().rstrip("=")
    )


def _unpacked(name: str, kind: Any, check: Callable[[Any], Any]) -> Any:
    """What `check` makes of the parameter; None if it is absent or unsound."""
    if (text := links.pending_parameters().pop(name, None)) is None:
        return None
    try:
        content = zlib.decompressobj().decompress(
            base64.urlsafe_b64decode(text + "=="), _MOST_UNPACKED_BYTES
        )
        return check(msgspec.json.decode(content, type=kind))
    except (
        ValueError,
        TypeError,
        RecursionError,
        binascii.Error,
        zlib.error,
        msgspec.MsgspecError,
    ):
        links.refuse(name, text)
        return None


def _all_controls() -> list[SettingControl]:
    return [*controls(), *race_controls()]


def wanted_table() -> str:
    """The name of the upload that a link is waiting for, if one is."""
    return record("address").get("wanted", {}).get("file", "")


def follow(page: str) -> None:
    """Take up an address that we did not write: a link, or one from the Back button."""
    state, given = record("address"), st.query_params.to_dict()
    links.current_parameters().clear()
    # Any other run may bring along the address from before our last one reached the browser.
    has_moved = state.get("page") != page or is_history_navigation()
    state["page"] = page
    if not (has_moved and given) or given in (state.get("written"), state.get("followed")):
        return
    state.pop("wanted", None)
    state["followed"] = given
    asked = {k: v for k, v in list(given.items())[:_MOST_PARAMETERS] if not k.startswith(_TRACKING)}
    if "file" in asked and (source := record("own files").get(f"own:{asked['file']}")) is None:
        state["wanted"] = asked
        return
    _open(asked, source if "file" in asked else None)


def finish_opening(source: TableSource) -> None:
    """A file that lacks the link's target is not the one that it is waiting for."""
    state = record("address")
    if asked := state.get("wanted"):
        _open(asked, source)
        if sources.has_column(source, asked.get("target")):
            del state["wanted"]
        else:
            state["edits"] = None
            links.refused_parameters().clear()


def stop_waiting() -> None:
    record("address").pop("wanted", None)
    record("project").pop("waiting", None)


def _open(asked: dict[str, str], source: TableSource | None) -> None:
    waiting, table = links.pending_parameters(), record("table")
    waiting.clear()
    waiting.update({name: text for name, text in asked.items() if name != "file"})
    page, names = record("address")["page"], [*sources.sample_titles(), *sources.TOY_TITLES]
    named = [source.name] if source else links.take("table", names)
    if named:
        table.clear()
        table["name"] = named[0]
        record("hold-out").clear()
    for name, choices, slot, options in (
        ("rows", table, "rows", sources.TOY_SIZES),
        ("noise", table, "noise", Span(0.0, sources.MOST_NOISE)),
        ("seed", record("hold-out"), "seed", Span(0, 2**31 - 1)),
        ("holdout", record("hold-out"), "percent", range(5, 51, 5)),
    ):
        links.bind(name, choices, slot, options)
    links.current_parameters().clear()
    source = sources.current_source()
    _open_question(source, from_scratch=bool(named))
    if named or page != _LEARN_PAGE:
        _open_models(page)


def _open_question(source: TableSource, from_scratch: bool) -> None:
    asked = record("question", source.name)
    if from_scratch:
        asked.clear()
        record("directions", source.name).clear()
        project.restore_reading(saved.ReadingChoices(None, None, None, None, {}), source)
    if data := _unpacked("data", _Data, _checked):
        project.restore_rows(data.used, data.filters, asked)
        record("directions", source.name).update(data.directions)
        if data.reading:
            project.restore_reading(data.reading, source)
    try:
        opened = open_source(source)
    except InputError:  # the page will say why
        return
    for name, listed in (("target", list(opened.table.kinds)), ("split", opened.splits)):
        for value in links.take(name, listed):
            asked[name] = value
    target, split = opened.target, asked.get("split", "random")
    for name, slot, options in (
        ("task", ("task", target), ("classes", "number")),
        (
            "positive",
            ("positive", target),
            list(map(label_of, opened.table.frame[target].dropna().unique()[:3])),
        ),
        ("split_by", ("split", split), opened.split_columns(split)),
        ("weights", "weights", opened.columns_of("number")),
        ("balanced", "balanced", (False, True)),
    ):
        for value in links.take(name, options):
            asked[slot] = value


def _open_models(page: str) -> None:
    families, roles = record("family"), _ROLES.get(page, ())
    families.clear()
    record("settings").clear()
    for name, among in (("tree", ("tree",)), ("ensemble", ("ensemble",)), ("model", roles)):
        for family in links.take(name, [key for key, one in FAMILIES.items() if one.role in among]):
            families[FAMILIES[family].role] = family
            families |= {"latest": family} if name == "model" else {}
    first = next((key for key, one in FAMILIES.items() if one.role in roles), None)
    model = families.get("latest") or (first and families.get(roles[0], first))
    _open_settings(RACE if page == _RACE_PAGE else FAMILIES[model].group if model else "")
    record("address")["edits"] = _unpacked("edits", list[Any], _steps)


def _checked(data: _Data) -> _Data:
    project.check_choices(data.reading, data.filters)
    return data


def _steps(data: list[Any]) -> Any:
    if len(data) > _MOST_EDITS:
        raise ValueError("too many edits")
    return step_records.from_data(data)


def _open_settings(own_group: str) -> None:
    waiting, tried = links.pending_parameters(), set()
    for group, setting, control in _all_controls():
        name = setting if group == own_group and setting in waiting else f"{group}.{setting}"
        if name not in waiting:
            continue
        tried.add(name)
        parts = waiting[name].split(",") if control.several else [waiting[name]]
        found = [stop for part in parts for stop in links.matches(name, part, control.stops)]
        if len(found) == len(parts):
            set_value(group, setting, control, found if control.several else found[0])
            del waiting[name]
    for name in tried & waiting.keys():
        links.refuse(name, waiting.pop(name))


def finish() -> None:
    """After a page has run whole, whatever is left of the link was not for it."""
    for name, text in links.pending_parameters().items():
        links.refuse(name, text)
    links.pending_parameters().clear()


def write(page: str) -> dict[str, str]:
    """Put the present choices in the address. Returns them with the edits, for sharing."""
    state, refused = record("address"), links.refused_parameters()
    if refused:
        them = "it" if len(refused) == 1 else "them"
        queue_message(
            f"The link’s {list_in_words(list(refused.values()))} cannot be used here, so the page "
            f"goes without {them}."
        )
        refused.clear()
    chosen: ChosenProblem | None = st.session_state.get("chosen")
    if "wanted" in state:
        return state["followed"]
    found, edits = dict[str, str](), ()
    if chosen and (page != _LEARN_PAGE or links.current_parameters().get("own") == "true"):
        found = _of_table(chosen)
        models, edits = _of_models(page, chosen)
        found |= models
    found |= links.current_parameters()
    if found != st.query_params.to_dict():
        st.query_params.from_dict(found)
    state["written"], state["followed"] = found, None
    return found | ({"edits": packed(step_records.as_data(edits))} if edits else {})


def _of_table(chosen: ChosenProblem) -> dict[str, str]:
    source, task_spec = chosen.opened.source, chosen.problem.task_spec
    kind, name, *more = source.key.parts
    found: dict[str, Any] = {"file": source.title} if kind == "file" else {"table": name}
    if kind == "toy":
        found |= {"rows": more[0], "noise": more[1]}
    found |= {"target": task_spec.target, "seed": task_spec.seed}
    reading, question = project.reading_of(source), project.question_of(chosen.opened)
    is_chosen = any(msgspec.structs.astuple(reading)) or reading.header_row == 0
    directions = {verb: own for verb, own in record("directions", source.name).items() if own}
    data = _Data(reading if is_chosen else None, question.used, question.filters, directions)
    optional = {
        "task": task_spec.task,
        "positive": task_spec.positive,
        "holdout": question.held_out_percent != 25 and question.held_out_percent,
        "split": task_spec.split != "random" and task_spec.split,
        "split_by": task_spec.split_column,
        "weights": task_spec.weight_column,
        "balanced": task_spec.balanced,
        "data": data != _Data() and packed(data),
    }
    found |= {name: value for name, value in optional.items() if value}
    return {name: links.text_of(name, value) for name, value in found.items()}


def _of_models(page: str, chosen: ChosenProblem) -> tuple[dict[str, str], Any]:
    """The page's own model and its settings go by plain names, and the others' by their group's."""
    roles, values, found = _ROLES.get(page, ()), values_set(_all_controls()), dict[str, Any]()
    own_group, edits = (
        RACE * (page == _RACE_PAGE),
        candidates.of_family(family_for("tree", chosen), chosen).steps,
    )
    if roles:
        name = candidates.current_name(chosen) if len(roles) > 1 else family_for(roles[0], chosen)
        pin = candidates.pins(chosen).get(name)
        found["model"] = pin.family if pin else name
        own_group = FAMILIES[found["model"]].group
        if pin:
            values |= {f"{own_group}:{setting}": value for setting, value in pin.values.items()}
            edits = pin.steps or edits * (own_group != "tree")
    for role, usual in (("tree", "cart"), ("ensemble", "forest")):
        is_said = "model" in found and FAMILIES[found["model"]].role == role
        if not is_said and (family := record("family").get(role, usual)) != usual:
            found[role] = family
    for slot, value in values.items():
        found[slot.removeprefix(f"{own_group}:").replace(":", ".")] = value
    return {name: links.text_of(name, value) for name, value in found.items()}, edits


def take_edits(chosen: ChosenProblem) -> None:
    """A link's edits become the current tree's, once it is known which tree that is."""
    if (edits := record("address").pop("edits", None)) is not None:
        session = tree_session_for(chosen)
        if session.has_tree:
            session.history.become(edits)
