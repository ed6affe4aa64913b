"""Edits and prunings as plain data, for a project file or a script, and checked on the way back."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import msgspec

from engine.editing.edits import Edit, NamedSplit
from engine.editing.steps import ALPHA_FUNCTIONS, Pruning, Step
from engine.errors import InputError


def as_data(steps: Iterable[Step]) -> list[dict[str, Any]]:
    named = [{"edit" if isinstance(step, Edit) else "pruning": step} for step in steps]
    return msgspec.json.decode(msgspec.json.encode(named))


class _Named(msgspec.Struct, forbid_unknown_fields=True):
    edit: Edit | None = None
    pruning: Pruning | None = None


def from_data(data: Sequence[Any]) -> tuple[Step, ...]:
    try:
        named = msgspec.convert(data, list[_Named])
    except msgspec.ValidationError as error:
        raise InputError(f"The edits and pruning cannot be read: {error}.") from error
    steps = tuple(step for one in named for step in (one.edit, one.pruning) if step)
    prunings = [step for step in steps if isinstance(step, Pruning)]
    edits = [step for step in steps if isinstance(step, Edit)]
    if len(prunings) > 1 or not all([*map(_can_prune, prunings), *map(_can_edit, edits)]):
        raise InputError("An edit or a pruning is not one that can be made.")
    return steps


def _can_prune(pruning: Pruning) -> bool:
    if pruning.method in ALPHA_FUNCTIONS:
        return pruning.value is None or pruning.value >= 0
    return pruning.value is not None and 0 < pruning.value <= 0.5


def _can_edit(edit: Edit) -> bool:
    on_the_way = all(_can_ask(asked) and 0 <= child < asked.children for asked, child in edit.path)
    asks = _can_ask(edit.question) if edit.question else edit.action != "split"
    return on_the_way and asks and (edit.levels is None or edit.levels > 0)


def _can_ask(question: NamedSplit) -> bool:
    cuts, children = question.cuts, question.children
    if children < 2 or question.missing_child not in (None, *range(min(children, 10**6))):
        return False
    if cuts is None:
        return len(question.groups) == children
    is_rising = all(map(math.isfinite, cuts)) and all(low < high for low, high in pairwise(cuts))
    return is_rising and question.scale != "category" and children - len(cuts) in (1, 2)
