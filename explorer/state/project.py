"""Saving the work on one table as a project file, and opening one."""

from collections.abc import Callable

from explorer.state import autosave, checks, held_files, uploads
from explorer.state.choice import ChosenProblem
from explorer.state.project_v1 import ProjectV1
from explorer.state.sources import current_name
from explorer.state.workspace import PROJECT, Project, Workspace


def of_open_table() -> Workspace:
    """Return a copy of the workspace that holds the open table's choices, and no other's."""
    work = autosave.snapshot()
    name = work.table = current_name(work)
    work.tables = {name: work.for_table(name)}
    return work


def project_writer(chosen: ChosenProblem, with_rows: bool) -> Callable[[], bytes]:
    """Gather the present choices, and return a function that writes them as a project file.

    The function needs no session, so a download button can call it from another thread.
    """
    project = Project(of_open_table(), chosen.opened.source.content() if with_rows else None)
    return lambda: PROJECT.written(project)


def read_project(content: bytes) -> Project:
    """Decode a project file of any version."""
    if PROJECT.version_of(content) > 1:
        return PROJECT.read(content, Project)
    with PROJECT.checking():
        return PROJECT.read(content, ProjectV1).migrated()


def open_project(project: Project) -> None:
    """Make a project's choices the visitor's. A damaged project changes nothing."""
    work = project.workspace
    name = work.table or ""
    choices = work.for_table(name)
    with PROJECT.checking():
        checks.check_table(name, choices)
    if choices.file and project.content is not None:
        choices.file = held_files.hold(uploads.admit(choices.file.name, project.content))
    checks.drop_unoffered_settings(work)
    work.tables = {name: choices}
    autosave.replace_work(work, "project")
