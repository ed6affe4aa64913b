"""Checking a workspace that comes from outside: from a link, a project or the browser's storage.

Decoding has checked its types. Beyond those, it may hold only what the app's own widgets offer,
so that it cannot order more work than a visitor could.
"""

from datetime import date

from engine.data.reading.notes import list_in_words, quote
from engine.editing import step_records
from engine.export.saving.envelope import require
from engine.models.registry import FAMILIES
from engine.models.settings import settings_of
from explorer.state import sources
from explorer.state.candidates import MAX_PINS
from explorer.state.model_settings import offers, setting_slot, within_host_limits
from explorer.state.race_settings import all_controls
from explorer.state.session import queue_message
from explorer.state.workspace import Filter, Pin, TableChoices, Workspace


def check_table(name: str, choices: TableChoices) -> None:
    """Raise if the app cannot open the table of this name, or cannot make its choices."""
    if choices.file:
        require(name == sources.own_name(choices.file.name), "its table has two names")
    else:
        require(name in sources.built_in_titles(), "there is no such sample")
    check_filters(choices.filters)
    _check_pins(choices)


def check_filters(filters: list[Filter]) -> None:
    """Raise if a column is filtered twice, or an end of a filter has the wrong type."""
    require(len({one.column for one in filters}) == len(filters), "a column has two filters")
    for row_filter in filters:
        require(row_filter.kind in ("number", "category", "date"), "a column cannot be filtered")
        end_type = {"number": float, "date": date}.get(row_filter.kind, ())
        ends = (row_filter.low, row_filter.high)
        are_valid = [end is None or isinstance(end, end_type) for end in ends]
        require(are_valid, "a filter does not suit its column")


def _check_pins(choices: TableChoices) -> None:
    for target in choices.targets.values():
        for has_classes in (False, True):
            numbers = [pin.number for pin in target.pins if pin.has_classes == has_classes]
            require(len(numbers) <= MAX_PINS, "it has too many pins")
            require(len(set(numbers)) == len(numbers), "two pins have one number")
        for pin in target.pins:
            check_pin(pin)


def check_pin(pin: Pin, noun: str = "pin") -> None:
    """Raise unless the app's own controls can make this model. `noun` names it in the error."""
    family = FAMILIES.get(pin.family)
    if not (family and (estimator := family.estimator(pin.has_classes))):
        raise ValueError(f"there is no model {pin.family!r}")
    declared = within_host_limits(settings_of(estimator))
    for name, value in pin.settings.items():
        control = declared[name].control if name in declared else None
        require(bool(control and offers(control, value)), f"a {noun}’s {name} is not on offer")
    require(0 < len(pin.inputs) == len(set(pin.inputs)), "a pin’s columns are not valid")
    steps = step_records.from_records(pin.steps)
    require(not steps or family.editable, "only a single tree has edits")


def drop_unoffered_settings(work: Workspace) -> None:
    """Remove the settings whose value no control offers, as past a host's limit, and name them."""
    offered = {
        slot
        for group, name, control in all_controls()
        if (slot := setting_slot(group, name)) in work.settings
        and offers(control, work.settings[slot])
    }
    if dropped := [slot for slot in work.settings if slot not in offered]:
        names = list_in_words([quote(slot.partition(":")[2]) for slot in dropped])
        queue_message(f"The app does not offer the saved value of {names}, so the default is used.")
        work.settings = {slot: value for slot, value in work.settings.items() if slot in offered}
