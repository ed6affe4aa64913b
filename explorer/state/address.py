"""Keeping the browser's address and the visitor's choices in step.

Around each run of a page, the shell calls `follow`, `refuse_leftovers` and `write`. `link_reading`
and `link_writing` translate the parameters. The "address" record holds:

- page: the title of the page that ran last;
- written, followed: the parameters that we last wrote, and those of the link last opened;
- awaiting file: the parameters of a link that was made on an upload which the visitor lacks;
- edits: a link's edits, until the tree that they belong to is known.
"""

import streamlit as st

from engine.data.reading.notes import list_in_words
from engine.editing import step_records
from explorer.runtime.private_apis import is_history_navigation
from explorer.state import links, sources
from explorer.state.choice import ChosenProblem
from explorer.state.history import Steps
from explorer.state.link_format import LEARN_PAGE, packed
from explorer.state.link_reading import apply_link
from explorer.state.link_writing import model_parameters, table_parameters
from explorer.state.session import queue_message, record
from explorer.state.sources import TableSource
from explorer.state.tree_session import tree_session_for

_MAX_PARAMETERS = 100
# These are added by mail programs and the like, and are ignored without a message.
_TRACKING_PREFIXES = ("utm_", "fbclid", "gclid")


def follow(page: str) -> None:
    """Apply the address if we did not write it: it is then a link, or from the Back button."""
    state = record("address")
    given = st.query_params.to_dict()
    links.current_parameters().clear()
    # Any other run may bring along the address from before our last one reached the browser.
    has_navigated = state.get("page") != page or is_history_navigation()
    state["page"] = page
    if not (has_navigated and given) or given in (state.get("written"), state.get("followed")):
        return
    state.pop("awaiting file", None)
    state["followed"] = given
    parameters = {
        name: text
        for name, text in list(given.items())[:_MAX_PARAMETERS]
        if not name.startswith(_TRACKING_PREFIXES)
    }
    if "file" not in parameters:
        apply_link(parameters, page, None)
    elif own_file := sources.own_file(parameters["file"]):
        apply_link(parameters, page, own_file)
    else:
        state["awaiting file"] = parameters


def awaited_file() -> str:
    """Return the name of the upload that a link is waiting for, or an empty string."""
    return record("address").get("awaiting file", {}).get("file", "")


def finish_opening(source: TableSource) -> None:
    """Apply a waiting link to a new table. It goes on waiting if the table lacks its target."""
    state = record("address")
    if parameters := state.get("awaiting file"):
        apply_link(parameters, state["page"], source)
        if sources.has_column(source, parameters.get("target")):
            del state["awaiting file"]
        else:
            state["edits"] = None
            links.refused_parameters().clear()


def stop_waiting() -> None:
    """Give up on the file that a link or a project is waiting for."""
    record("address").pop("awaiting file", None)
    record("project").pop("awaiting table", None)


def take_edits(chosen: ChosenProblem) -> None:
    """Apply a link's edits to the current tree, now that it is known which tree that is."""
    if (edits := record("address").pop("edits", None)) is not None:
        session = tree_session_for(chosen)
        if session.has_tree:
            session.history.push(edits)


def refuse_leftovers() -> None:
    """Refuse the parameters that no widget has taken, after a page has run to its end."""
    for name, text in links.pending_parameters().items():
        links.refuse(name, text)
    links.pending_parameters().clear()


def write(page: str) -> dict[str, str]:
    """Put the present choices in the address, and return them with the edits added, for sharing."""
    _report_refused()
    state = record("address")
    if "awaiting file" in state:
        return state["followed"]
    chosen: ChosenProblem | None = st.session_state.get("chosen")
    parameters: dict[str, str] = {}
    edits: Steps = ()
    # A lesson's link names the table only if the lesson is shown on the visitor's own.
    if chosen and (page != LEARN_PAGE or links.current_parameters().get("own") == "true"):
        parameters = table_parameters(chosen)
        models, edits = model_parameters(page, chosen)
        parameters |= models
    parameters |= links.current_parameters()
    if parameters != st.query_params.to_dict():
        st.query_params.from_dict(parameters)
    state["written"] = parameters
    state["followed"] = None
    return parameters | ({"edits": packed(step_records.as_data(edits))} if edits else {})


def _report_refused() -> None:
    if refused := links.refused_parameters():
        them = "it" if len(refused) == 1 else "them"
        queue_message(
            f"The link’s {list_in_words(list(refused.values()))} cannot be used here, so the page "
            f"goes without {them}."
        )
        refused.clear()
