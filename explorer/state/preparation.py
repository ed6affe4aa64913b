"""Applying the visitor's steps to a table, and changing the list of steps."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec

from engine import InputError, read_table
from engine.data.preparing.applying import with_new_step
from engine.data.preparing.steps import Join
from engine.data.reading import limits
from engine.data.reading.choices import Choices, ColumnChoices
from engine.data.reading.notes import quote
from engine.data.table import Table
from explorer.runtime import work
from explorer.runtime.hosting import host
from explorer.runtime.scheduling import HostLimitExceeded
from explorer.state import held_files
from explorer.state.column_overrides import ColumnOverrides, as_changes
from explorer.state.file_reference import FileReference
from explorer.state.preparation_steps import (
    JoinTable,
    MergeLevels,
    NewTarget,
    PreparationStep,
    Rename,
    SplitOptions,
)
from explorer.state.session import queue_message
from explorer.state.sources import TableSource
from explorer.state.uploads import UserFile
from explorer.state.workspace import TableChoices, compacted


@dataclass(frozen=True, eq=False)
class PreparedTable:
    """A table after the steps that could be made, and why each of the others could not."""

    table: Table
    failures: dict[int, str]  # by the step's place in the list


def prepare(
    source: TableSource, steps: Sequence[PreparationStep]
) -> tuple[PreparedTable, work.Key]:
    """Return a table after these steps, with its cache key."""
    table, key = source.read()
    if not steps:
        return PreparedTable(table, {}), key
    held = [bool(held_files.find(file)) for file in second_files(steps)]
    # A link can carry steps, so they are held to the limits of a visitor's own data.
    key = key.unshared.plus(*map(step_key, steps), *held)

    def apply() -> PreparedTable:
        prepared, failures = table, {}
        for at, step in enumerate(steps):
            try:
                prepared = with_step(prepared, step, source)
            except HostLimitExceeded:
                raise
            except InputError as error:
                failures[at] = str(error)
        return PreparedTable(prepared, failures)

    return work.compute(key, apply, "Preparing", may_ask=False), key


def step_key(step: PreparationStep) -> bytes:
    """Return the part of a cache key that stands for a step."""
    return msgspec.json.encode(compacted(step))


def with_step(table: Table, step: PreparationStep, source: TableSource) -> Table:
    """Return the table after one more step, within the host's limits."""
    with limits.lowered(host().reading):
        if isinstance(step, JoinTable):
            other = _read_second(source, step.file, step.sheet, step.columns)
            return table.join(other, (step.key, step.other_key), name=step.name)
        for derive in step.formulas():
            table = with_new_step(table, derive)
    return table


def second_table(source: TableSource, file: FileReference | None, sheet: str | None) -> Table:
    """Return a table to join, from the cache if it has been read before."""
    key = source.key.unshared.plus("second table", file, sheet, bool(held_files.find(file)))
    return work.compute(
        key, lambda: _read_second(source, file, sheet, {}), "Reading", may_ask=False
    )


def _read_second(
    source: TableSource,
    file: FileReference | None,
    sheet: str | None,
    columns: Mapping[str, ColumnOverrides],
) -> Table:
    upload = held_files.find(file)
    if file and not upload:
        raise InputError(f"The app does not hold {quote(file.name)}. Drop it in the sidebar.")
    with limits.lowered(host().reading):
        content = io.BytesIO(upload.content if upload else source.content())
        return read_table(content, like=Choices(sheet=sheet).changed(as_changes(columns)))


class ColumnSource(NamedTuple):
    """Where a column of a prepared table was read, in its own file or in a joined one."""

    name: str  # in that file
    read_as: ColumnChoices  # with the overrides applied
    overridden: dict[str, ColumnOverrides]  # the visitor's overrides for all of that file


def column_source(table: Table, choices: TableChoices, name: str) -> ColumnSource | None:
    """Return where a column was read, or None if a formula computes it."""
    original, join = table.origin_of(name)
    if original is None:
        return None
    if join is None:
        return ColumnSource(original, table.choices.columns[original], choices.reading.columns)
    read_as = table.second_tables[join.table].choices.columns[original]
    return ColumnSource(original, read_as, step_of(choices, join).columns)


def step_of(choices: TableChoices, join: Join) -> JoinTable:
    """Return the visitor's step that made one of a table's joins."""
    return next(one for one in choices.steps if isinstance(one, JoinTable) and one.is_for(join))


def second_files(steps: Sequence[PreparationStep]) -> list[FileReference]:
    """Return the files that these steps join."""
    return [step.file for step in steps if isinstance(step, JoinTable) and step.file]


def take_second_file(choices: TableChoices, upload: UserFile) -> bool:
    """Give a file to each join of a file with its name or its content. Return whether any is."""
    is_taken = False
    for at, step in enumerate(choices.steps):
        file = step.file if isinstance(step, JoinTable) else None
        if file and (file.name == upload.name or file.sha256 == upload.digest):
            reference = held_files.hold(replace(upload, name=file.name))
            choices.steps[at] = msgspec.structs.replace(step, file=reference)
            queue_message(f"{quote(upload.name)} is now the second table of the join.")
            is_taken = True
    return is_taken


def save_step(choices: TableChoices, step: PreparationStep, place: int, target: str) -> None:
    """Add a step or change the one at this place, and keep the other choices on their columns."""
    choices.target = target
    if place < len(choices.steps):
        old = choices.steps[place]
        choices.steps[place] = step
        if isinstance(old, Rename | MergeLevels) and isinstance(step, Rename | MergeLevels):
            _rename_in_choices(choices, old.name, old.column)
            _rename_in_choices(choices, step.column, step.name)
        elif not isinstance(step, SplitOptions | JoinTable):
            _rename_in_choices(choices, old.name, step.name)
        return
    choices.steps.append(step)
    if isinstance(step, Rename | MergeLevels):
        _rename_in_choices(choices, step.column, step.name)
    elif isinstance(step, SplitOptions):
        choices.used[step.column] = False
    elif isinstance(step, NewTarget):
        choices.target = step.name


def remove_step(choices: TableChoices, place: int, source: TableSource) -> None:
    """Remove a step, and the choices about the columns that go with it."""
    before = prepare(source, choices.steps)[0].table.kinds
    step = choices.steps.pop(place)
    if isinstance(step, Rename | MergeLevels):
        _rename_in_choices(choices, step.name, step.column)
    elif isinstance(step, SplitOptions):
        choices.used.pop(step.column, None)
    for name in before.keys() - prepare(source, choices.steps)[0].table.kinds.keys():
        _rename_in_choices(choices, name, None)


def _rename_in_choices(choices: TableChoices, old: str, new: str | None) -> None:
    """Move the choices about a column to its new name, or drop them if it has none."""
    if old == new:
        return
    for field in ("target", "weight_column", "split_column"):
        if getattr(choices, field) == old:
            setattr(choices, field, new)
    for target in choices.targets.values():
        target.exposure_column = new if target.exposure_column == old else target.exposure_column
    if (is_used := choices.used.pop(old, None)) is not None and new:
        choices.used[new] = is_used
    if new and old in choices.targets:
        choices.targets[new] = choices.targets.pop(old)
    for row_filter in choices.filters:
        row_filter.column = (new or "") if row_filter.column == old else row_filter.column
    choices.filters = [one for one in choices.filters if one.column]
    for names in (choices.rising, choices.falling):
        names[:] = filter(None, (new if name == old else name for name in names))
