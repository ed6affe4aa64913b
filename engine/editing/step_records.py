"""Converting steps to plain data for a project file or a script, and checking them when read."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import msgspec

from engine.editing.edits import Edit, NamedSplit
from engine.editing.steps import ALPHA_FUNCTIONS, Pruning, Step
from engine.errors import InputError


class StepRecord(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One saved step, under the key that says which kind it is."""

    edit: Edit | None = None
    pruning: Pruning | None = None


def as_records(steps: Iterable[Step]) -> tuple[StepRecord, ...]:
    """Return the steps as records, which can be fields of a saved file."""
    return tuple(
        StepRecord(edit=step) if isinstance(step, Edit) else StepRecord(pruning=step)
        for step in steps
    )


def as_data(steps: Iterable[Step]) -> list[dict[str, Any]]:
    """Return the steps as lists and dictionaries that JSON can hold."""
    return msgspec.json.decode(msgspec.json.encode(as_records(steps)))


def from_data(data: Sequence[Any]) -> tuple[Step, ...]:
    """Read what `as_data` wrote, and raise `InputError` for anything that is not a valid step."""
    try:
        records = msgspec.convert(data, list[StepRecord])
    except msgspec.ValidationError as error:
        raise InputError(f"The edits and pruning cannot be read: {error}.") from error
    return from_records(records)


def from_records(records: Iterable[StepRecord]) -> tuple[Step, ...]:
    """Return the records' steps, and raise `InputError` for one that cannot be made."""
    steps = tuple(step for record in records for step in (record.edit, record.pruning) if step)
    prunings = [step for step in steps if isinstance(step, Pruning)]
    edits = [step for step in steps if isinstance(step, Edit)]
    are_valid = all(map(_is_valid_pruning, prunings)) and all(map(_is_valid_edit, edits))
    if len(prunings) > 1 or not are_valid:
        raise InputError("An edit or a pruning is not one that can be made.")
    return steps


def _is_valid_pruning(pruning: Pruning) -> bool:
    if pruning.method in ALPHA_FUNCTIONS:
        return pruning.value is None or pruning.value >= 0
    return pruning.value is not None and 0 < pruning.value <= 0.5


def _is_valid_edit(edit: Edit) -> bool:
    has_valid_path = all(
        _is_valid_split(split) and 0 <= child < split.children for split, child in edit.path
    )
    has_valid_split = _is_valid_split(edit.split) if edit.split else edit.action != "split"
    return has_valid_path and has_valid_split and (edit.levels is None or edit.levels > 0)


def _is_valid_split(split: NamedSplit) -> bool:
    """Tell whether a split's children agree with its groups of levels or its cuts."""
    cuts = split.cuts
    children = split.children
    if children < 2 or split.missing_child not in (None, *range(min(children, 10**6))):
        return False
    if cuts is None:
        return len(split.groups) == children
    is_rising = all(map(math.isfinite, cuts)) and all(low < high for low, high in pairwise(cuts))
    return is_rising and split.scale != "category" and children - len(cuts) in (1, 2)
