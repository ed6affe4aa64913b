"""The autosave: the session's choices as text for the browser's storage, and restoring them.

The browser keeps a tab's autosave, the earlier work that links and projects replaced in that tab,
and the latest work of any tab. `explorer.ui.browser_storage` sends and receives them. None of them
holds a row.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from engine import InputError
from engine.data.reading.notes import list_in_words, quote
from engine.export.saving.envelope import FileFormat
from engine.render.wording import counted
from explorer.state import checks, held_files, sources
from explorer.state.choice import on_screen, put_on_screen
from explorer.state.preparation import second_files
from explorer.state.session import queue_message, session, session_object
from explorer.state.view_state import ViewState
from explorer.state.workspace import PROJECT, Workspace, compacted, with_first_reading_rules

AUTOSAVE = FileFormat("autosave", PROJECT.version)
MAX_EARLIER = 5
_MAX_TEXT_LENGTH = 5_000_000  # about what a browser stores for one site

Cause = Literal["link", "project", "new tab"]


class _Autosave(Struct):
    """The body of an autosave."""

    workspace: Workspace
    view: msgspec.Raw  # a `ViewState`, which is left out if a later release cannot decode it
    address: dict[str, str]  # the parameters that the tab wrote last
    is_changed: bool
    unsaved: list[str]  # names what the session held that an autosave cannot


class SavedWork(NamedTuple):
    """An autosave's text, with what is needed to list it and to recognise its address."""

    text: str
    description: str
    address: dict[str, str]
    is_changed: bool


class BrowserStorage(Struct):
    """What the browser holds for this tab."""

    token: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
    current: str | None = None
    earlier: list[str] = msgspec.field(default_factory=list)
    latest: str | None = None  # of any tab
    is_history_navigation: bool = False  # whether Back or Forward loaded this page
    wants_tour: bool = False  # whether it could remember an answer to the tour, and has none


@dataclass
class AutosaveState:
    """What the session knows about its saved work."""

    current: SavedWork | None = None  # as of the end of the last run
    earlier: list[SavedWork] = field(default_factory=list)  # the newest first
    # Why `earlier[0]` is not on screen. The page offers to bring it back until the next change.
    offer: Cause | None = None
    # Whether the visitor has made choices that the link with which they began would not give back.
    is_changed: bool = False
    last_workspace: Workspace | None = None  # None if the work has just been opened
    unsaved: set[str] = field(default_factory=set)


def autosave_state() -> AutosaveState:
    """Return what this session knows about its saved work."""
    return session_object(AutosaveState)


def note_unsaved(name: str, exists: bool) -> None:
    """Say whether the session holds something that no autosave can, so that its loss is named."""
    unsaved = autosave_state().unsaved
    if exists:
        unsaved.add(name)
    else:
        unsaved.discard(name)


def snapshot() -> Workspace:
    """Return a copy of the workspace that names the table and the target which are on screen."""
    work = compacted(session().workspace)
    if chosen := on_screen():
        work.table = chosen.opened.source.name
        choices = work.tables[work.table] = compacted(chosen.opened.choices)
        choices.target = chosen.problem.target_name
    return work


def save(address: dict[str, str]) -> bool:
    """Encode the session at the end of a run. Return whether this run changed the workspace."""
    state = autosave_state()
    view = session().view
    work = snapshot()
    # Opening a page makes its model the current one, which is no work of the visitor's.
    chosen_so_far = msgspec.structs.replace(compacted(session().workspace), model=None)
    has_changed = state.last_workspace not in (None, chosen_so_far)
    if has_changed:
        state.is_changed, state.offer = True, None
    state.last_workspace = chosen_so_far
    raw_view = msgspec.Raw(msgspec.json.encode(view))
    body = _Autosave(work, raw_view, address, state.is_changed, sorted(state.unsaved))
    state.current = _listed(AUTOSAVE.written(body).decode(), body)
    tables = (session().workspace, work)
    current = [one.for_table(sources.current_name(one)) for one in tables]
    in_use = [file for one in current for file in (one.file, *second_files(one.steps))]
    files = view.files
    held_files.use_only([*in_use, files.rows_to_score, *files.second_tables.values(), files.model])
    return has_changed


def load(storage: BrowserStorage) -> None:
    """Begin a new session with what the browser has stored. Nothing is restored yet."""
    session_object(held_files.BrowserFiles).token = storage.token
    state = autosave_state()
    state.earlier = _readable(storage.earlier[:MAX_EARLIER])
    if storage.current:
        state.current = next(iter(_readable([storage.current])), None)
    elif latest := _readable(filter(None, [storage.latest])):
        state.earlier, state.offer = latest, "new tab"


def restore(saved: SavedWork) -> None:
    """Make an autosave's choices the visitor's, and name whatever cannot be restored."""
    body = _decoded(saved.text)
    work = body.workspace
    for name, choices in list(work.tables.items()):
        try:
            checks.check_table(name, choices)
        except ValueError as error:
            title = quote(name.removeprefix(sources.own_name("")))
            queue_message(f"Your work on {title} could not be restored: {error}.")
            del work.tables[name]
            work.table = None if work.table == name else work.table
    checks.drop_unoffered_settings(work)
    lost = body.unsaved
    try:
        view = msgspec.json.decode(body.view, type=ViewState)
    except msgspec.ValidationError:
        view, lost = ViewState(), [*lost, "what each page showed"]
    if lost:
        queue_message(f"Your work is restored, except for {list_in_words(lost)}.")
    _install(work, view, saved.is_changed)
    autosave_state().current = saved


def replace_work(work: Workspace, cause: Cause) -> None:
    """Put a link's or a project's workspace in place, and set aside the work that it replaces.

    The choices for other tables stay, and so does the reader's place in the lessons.
    """
    state = autosave_state()
    if _set_aside():
        state.offer = cause
    old = session()
    others = {name: one for name, one in old.workspace.tables.items() if name not in work.tables}
    work.tables = others | work.tables
    _install(work, ViewState(learn=old.view.learn), is_changed=cause == "project")


def bring_back(saved: SavedWork) -> None:
    """Restore earlier work, and set the present work aside in its place."""
    state = autosave_state()
    state.earlier = [other for other in state.earlier if other.text != saved.text]
    _set_aside()
    state.offer = None
    restore(saved)


def _set_aside() -> bool:
    """Add the present work to the earlier work if it has changed, and return whether it has."""
    state = autosave_state()
    current, state.current = state.current, None
    if not (current and current.is_changed):
        return False
    others = [other for other in state.earlier if other.text != current.text]
    state.earlier = [current, *others][:MAX_EARLIER]
    return True


def _install(work: Workspace, view: ViewState, is_changed: bool) -> None:
    session().workspace, session().view = work, view
    put_on_screen(None)
    state = autosave_state()
    state.is_changed, state.last_workspace = is_changed, None
    state.unsaved.clear()


def _decoded(text: str) -> _Autosave:
    if len(text) > _MAX_TEXT_LENGTH:
        raise InputError("It is too large.")
    body = AUTOSAVE.read(text.encode(), _Autosave)
    if AUTOSAVE.version_of(text.encode()) < 3:
        with_first_reading_rules(body.workspace)
    return body


def _readable(texts: Iterable[str]) -> list[SavedWork]:
    """Return the autosaves that can be decoded, and say why any other cannot."""
    found = []
    for text in texts:
        try:
            found.append(_listed(text, _decoded(text)))
        except InputError as error:
            queue_message(f"Work that this browser had saved could not be restored. {error}")
    return found


def _listed(text: str, body: _Autosave) -> SavedWork:
    return SavedWork(text, _description(body.workspace), body.address, body.is_changed)


def _description(work: Workspace) -> str:
    """Describe a workspace, as in "“shop.csv”, with 2 edits and 1 pin"."""
    name = sources.current_name(work)
    targets = work.tables[name].targets.values() if name in work.tables else ()
    histories = [history for target in targets for history in target.trees.values()]
    counts = {
        "step": len(work.tables[name].steps) if name in work.tables else 0,
        "edit": sum(len(history.edits) for history in histories),
        "pruned tree": sum(history.pruning is not None for history in histories),
        "pin": sum(len(target.pins) for target in targets),
        "changed setting": len(work.settings),
    }
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    title = quote(sources.titles(work)[name])
    if work.attempt:
        title = f"the exercise with {title}"
    return f"{title}, with {list_in_words(parts)}" if parts else title
