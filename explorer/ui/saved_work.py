"""The controls of the autosave: bringing back earlier work, and forgetting all of it."""

import streamlit as st

from explorer.runtime.hosting import host
from explorer.state import autosave, held_files
from explorer.state.autosave import Cause
from explorer.ui.browser_storage import forget_everything
from explorer.ui.text import section, show, small_print, tag

_OFFERS: dict[Cause, str] = {
    "link": "The link replaced your work on {}.",
    "project": "The project replaced your work on {}.",
    "new tab": "This browser has your earlier work on {}.",
}


def offer_earlier_work() -> None:
    """Offer to bring back the work that was just replaced, or that another tab has saved."""
    state = autosave.autosave_state()
    if not (state.offer and state.earlier):
        return
    saved = state.earlier[0]
    with st.container(key="earlier-work", horizontal=True, vertical_alignment="center"):
        show(tag("p", _OFFERS[state.offer].format(saved.description), role="status"))
        st.button("Bring it back", on_click=autosave.bring_back, args=(saved,))
        st.button("Dismiss", type="tertiary", on_click=setattr, args=(state, "offer", None))


def saved_work_menu() -> None:
    """Draw the menu that says what is saved, lists the earlier work, and can forget everything."""
    minutes = held_files.HOSTED_SECONDS // 60
    lifetime = (
        "until the app stops" if host().is_local else f"for {minutes} minutes after you leave"
    )
    with st.popover("My work", key="my-work"), st.container(width=340):
        small_print(
            "Your choices are saved in this browser as you go, without any rows. Your files stay "
            f"in the app’s memory {lifetime}. To keep your work for longer, save a project under "
            "Apply, Export."
        )
        if earlier := autosave.autosave_state().earlier:
            section("Earlier work")
        for index, saved in enumerate(earlier):
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                show(tag("p", saved.description))
                st.button(
                    "Bring back", f"bring-back:{index}", on_click=autosave.bring_back, args=(saved,)
                )
        st.button("Forget my work", icon=":material/delete:", on_click=forget_everything)
        small_print("That removes your choices from this browser, and your files from the app.")
