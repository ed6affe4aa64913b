"""The tour of the first screen: three steps in a bar above the tree, each outlining its subject."""

from dataclasses import dataclass

import streamlit as st

from engine.data.reading.notes import quote
from engine.render.wording import counted
from explorer.state.choice import ChosenProblem, on_screen
from explorer.state.session import page_titled, session_object, view_state
from explorer.state.tree_session import tree_session_for
from explorer.ui import browser_storage
from explorer.ui.text import show, tag

_PAGE = "Grow"
_OFFER = "New to decision trees, or to this app? Three short steps explain this screen."


@dataclass
class _Request:
    is_waiting: bool = False  # whether the tour was asked for, and its page has yet to open


def start() -> None:
    """Start the tour. It may be called in a callback, and on any page."""
    view_state().tour_step = 1
    session_object(_Request).is_waiting = True


def open_its_page(page: str) -> None:
    """Switch to the tour's page, if the tour has just been asked for on another."""
    request = session_object(_Request)
    is_waiting, request.is_waiting = request.is_waiting, False
    if is_waiting and page != _PAGE:
        st.switch_page(page_titled(_PAGE))


def show_tour(page: str) -> None:
    """Draw the offer of the tour or its present step, if there is one."""
    number, chosen = view_state().tour_step, on_screen()
    if number is None or page != _PAGE or not chosen or chosen.problem.hold_out_hidden:
        return
    steps = _steps(chosen)
    number = min(number, len(steps))
    # The style sheet outlines a step's subject when it finds that step's class.
    with st.container(key="tour", horizontal=True, vertical_alignment="center", gap="xsmall"):
        if number:
            title, text = steps[number - 1]
            lead = tag("b", f"{number} of {len(steps)}. {title} ")
            show(tag("p", lead, text, kind=f"tour-step-{number}", role="status"))
        else:
            show(tag("p", _OFFER))
        if number < len(steps):
            label = "Next" if number else "Take the tour"
            st.button(label, "tour-next", type="primary", on_click=_go_to, args=(number + 1,))
            label = "Close" if number else "No thanks"
            st.button(label, "tour-close", type="tertiary", on_click=_go_to, args=(None,))
        else:
            st.button("Done", "tour-next", type="primary", on_click=_go_to, args=(None,))


def _go_to(number: int | None) -> None:
    view_state().tour_step = number
    browser_storage.remember_tour()


def _steps(chosen: ChosenProblem) -> list[tuple[str, str]]:
    """Return the title and the text of each step, with the figures of the model on screen."""
    problem, session = chosen.problem, tree_session_for(chosen)
    total, held_out = len(problem.target), len(problem.held_out_rows)
    learnt = total - held_out
    if session.has_tree:
        learnt = len(session.current().fit.problem.training_rows)
        reading = (
            "Each card is a group of rows, and each line is the condition that leads to it. The "
            "cards at the bottom, the leaves, give the predictions. Click one, or press Play."
        )
    else:
        reading = "This model is not a tree. Choose CART in the sidebar to see one."
    subject = "The top card has" if session.has_tree else "The model learns from"
    for_pruning = total - held_out - learnt
    pruning = f" Another {for_pruning:,} are set aside for pruning." if for_pruning else ""
    return [
        (
            "Choose your data.",
            f"The model predicts {quote(problem.predicted_name)} from the other columns of "
            f"{quote(chosen.opened.source.title)}. In the sidebar you can choose another table "
            "or column, or drop in a file of your own.",
        ),
        ("Read the tree from the top.", reading),
        (
            "Trust the held-out score.",
            f"{subject} {learnt:,} of the {counted(total, 'row')}, because "
            f"{counted(held_out, 'row is', 'rows are')} held out to test it.{pruning} The score "
            "on rows that the model never saw shows how well it would do on new ones.",
        ),
    ]
