"""The Prepare tab: the list of steps, the form of one step, and a preview of its columns."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
import streamlit as st

from engine import InputError
from engine.data.reading.notes import quote, sentences
from engine.data.table import Table
from engine.errors import FormulaError
from engine.render.wording import counted
from explorer.features.data.column_figure import column_summary
from explorer.features.data.column_profile import profile_column
from explorer.features.data.join_form import join_form
from explorer.features.data.preview import show_preview, show_rows
from explorer.features.data.step_forms import FORMULA_FORMS, Fields, Incomplete
from explorer.features.data.task_form import rows_form
from explorer.runtime import work
from explorer.state import autosave, preparation
from explorer.state.choice import OpenedTable
from explorer.state.exercises import attempt
from explorer.state.preparation_steps import (
    MAX_PREPARATION_STEPS,
    JoinTable,
    PreparationStep,
    TypedFormula,
)
from explorer.state.session import session_object
from explorer.ui.text import notice, section, show, small_print, tag

_FORMS = FORMULA_FORMS | {JoinTable: ("Join a second table", join_form)}
_MOST_SUMMARISED_COLUMNS = 3
_MOST_COUNTED_LEVELS = 7
_ROWS_FOR_EXAMPLES = 20_000


@dataclass
class _Draft:
    """The step that is being added or changed, which is no part of the workspace until saved."""

    kind: type | None = None
    table_name: str = ""
    place: int = 0
    values: dict[str, Any] = field(default_factory=dict)
    count: int = 0  # of the drafts so far, which gives each one's widgets keys of their own

    def begin(self, kind: type, opened: OpenedTable, place: int, values: dict[str, Any]) -> None:
        self.kind, self.table_name, self.place = kind, opened.source.name, place
        self.values, self.count = values, self.count + 1

    def end(self) -> None:
        self.kind = None


def prepare_panel(opened: OpenedTable) -> None:
    """Draw the tab."""
    draft = session_object(_Draft)
    is_open = draft.table_name == opened.source.name and draft.place <= len(opened.choices.steps)
    if not is_open or attempt.current_exercise():
        draft.end()
    autosave.note_unsaved("the step that you had not saved yet", draft.kind is not None)
    side, main = st.columns((2, 4), gap="medium")
    if draft.kind:
        _show_draft(opened, draft, side.container(key="step-form"), main)
        return
    with side.container(key="steps"):
        _show_steps(opened, draft)
        section("Rows")
        rows_form(opened)
    with main:
        table = opened.table
        made = [name for step in table.choices.steps for name in step.makes if name in table.kinds]
        show_preview(table, [*made, *(name for name in table.kinds if name not in made)])


def _show_steps(opened: OpenedTable, draft: _Draft) -> None:
    """List the steps, each with buttons to change and remove it, above the menu that adds one."""
    choices, is_fixed = opened.choices, bool(attempt.current_exercise())
    section("Steps")
    for at, step in enumerate(choices.steps):
        with st.container(horizontal=True, wrap=False, gap="xxsmall", key=f"step-{at}"):
            failure = (
                [tag("p", opened.failures[at], kind="small invalid")]
                if at in opened.failures
                else []
            )
            show(
                tag("p", step.name, kind="step-name"),
                tag("p", step.summary, kind="small"),
                *failure,
            )
            style: dict[str, Any] = {"type": "tertiary", "disabled": is_fixed}
            values = type(step), opened, at, msgspec.structs.asdict(step) | {"is_saved": True}
            st.button("Change", key=f"step:change:{at}", on_click=draft.begin, args=values, **style)
            if st.button("Remove", key=f"step:remove:{at}", **style):
                preparation.remove_step(choices, at, opened.source)
                st.rerun()
    if not choices.steps:
        small_print(
            "Steps make new columns. They are saved with the model, and repeated on new files."
        )

    kinds = {title: kind for kind, (title, _) in _FORMS.items()}

    def begin() -> None:
        if kind := kinds.get(st.session_state["step:kind"]):
            draft.begin(kind, opened, len(choices.steps), {})

    st.selectbox(
        "Add a step",
        list(kinds),
        None,
        key="step:kind",
        on_change=begin,
        placeholder="Add a step",
        label_visibility="collapsed",
        disabled=is_fixed or len(choices.steps) >= MAX_PREPARATION_STEPS,
    )


def _show_draft(opened: OpenedTable, draft: _Draft, form_place: Any, main: Any) -> None:
    """Draw one step's form beside its result, and save it when that is asked for."""
    assert draft.kind
    source, (title, form) = opened.source, _FORMS[draft.kind]
    earlier, key = preparation.prepare(source, opened.choices.steps[: draft.place])
    fields = Fields(draft.values, earlier.table, source, opened.target, f"step:{draft.count}")
    step = result = None
    with form_place:
        section(title)
    try:
        with form_place:
            step = form(fields)
        key = key.unshared.plus("draft", preparation.step_key(step))
        result = work.compute(key, lambda: _tried(earlier.table, step, opened), "Preparing", False)
        with main:
            _show_result(earlier.table, result, step)
    except Incomplete as advice:
        with main:
            small_print(str(advice))
            show_preview(earlier.table)
    except InputError as error:
        with main:
            notice(str(error))
    with form_place, st.container(horizontal=True):
        is_new = draft.place == len(opened.choices.steps)
        is_saved = st.button("Add this step" if is_new else "Save this step", type="primary")
        st.button("Cancel", on_click=draft.end)
    if is_saved and step and isinstance(result, Table):
        preparation.save_step(opened.choices, step, draft.place, opened.target)
        draft.end()
        st.rerun()


@dataclass(frozen=True)
class _Failure:
    """Why a step cannot be made, with the characters at fault if it is a formula."""

    message: str
    start: int
    end: int


def _tried(table: Table, step: PreparationStep, opened: OpenedTable) -> Table | _Failure:
    try:
        return preparation.with_step(table, step, opened.source)
    except FormulaError as error:
        return _Failure(str(error), error.start, error.end)


def _show_result(before: Table, result: Table | _Failure, step: PreparationStep) -> None:
    """Show the new columns beside those that they come from, or else what is wrong."""
    if isinstance(result, _Failure):
        notice(result.message)
        if isinstance(step, TypedFormula) and result.end:
            text = step.formula
            marked = tag("mark", text[result.start : result.end])
            show(tag("p", text[: result.start], marked, text[result.end :], kind="formula"))
        return
    added = result.choices.steps[len(before.choices.steps) :]
    made = [name for one in added for name in one.makes]
    used = list(dict.fromkeys(name for one in added for name in one.uses))
    notes = [note for note in result.remarks if note not in before.remarks]
    items = [tag("li", text, kind="check") for text in sentences(n for n in notes if n.is_warning)]
    items += [tag("li", text) for text in sentences(n for n in notes if not n.is_warning)]
    items += [tag("li", _summary(result, name)) for name in made[:_MOST_SUMMARISED_COLUMNS]]
    show(tag("ul", *items, kind="notes", tabindex="0"))
    frame = before.frame[used].join(result.frame[made])
    examples = frame[:_ROWS_FOR_EXAMPLES].drop_duplicates()
    show_rows(examples, height=400)
    small_print("Each distinct result among the first rows is shown once.")


def _summary(table: Table, name: str) -> str:
    """Say what a new column holds."""
    values = table.frame[name]
    profile = profile_column(values)
    missing = f" It is missing in {counted(profile.missing, 'row')}." if profile.missing else ""
    if table.kinds[name] != "category":
        return f"{quote(name)}: {column_summary(values, profile) or 'no values'}.{missing}"
    counts = values.value_counts()
    listed = [
        f"{quote(str(level), 24)} {count:,}"
        for level, count in counts[:_MOST_COUNTED_LEVELS].items()
    ]
    more = f", and {len(counts) - len(listed):,} more" if len(counts) > len(listed) else ""
    return f"{quote(name)}: {', '.join(listed)}{more}.{missing}"
