"""Running the pages without a browser."""

import html
import json
import re
from urllib.parse import parse_qsl

from streamlit.components.v2.bidi_component.main import _make_trigger_id
from streamlit.testing.v1 import AppTest

from explorer.state.autosave import BrowserStorage
from explorer.state.session import key_of
from explorer.ui import browser_storage
from explorer.ui.model_files import LIBRARIES_PAGE


def script(name):
    """Stand in for app.py. `AppTest` runs this function's source, so it holds its own imports."""
    from importlib import import_module
    from types import SimpleNamespace

    import streamlit as st

    from explorer.ui.shell import show_page

    names = {
        "Data": "data",
        "Grow": "grow",
        "Prune": "prune",
        "Ensemble": "ensemble",
        "XGBoost vs LightGBM": "race",
        "Compare": "compare",
        "Apply": "apply",
        "Learn": "learn",
    }

    def page_at(path):
        folder = "libraries" if path == "race" else path
        return import_module(f"explorer.features.{folder}.page").page

    pages = {
        title: st.Page(page_at(path), title=title, url_path=path) for title, path in names.items()
    }
    st.session_state["pages"] = pages
    # The navigation's choice changes only when the app itself goes to another page.
    selected = names[st.navigation(list(pages.values())).title]
    if selected != st.session_state.setdefault("test selection", selected):
        st.session_state["test page"] = st.session_state["test selection"] = selected
    name = st.session_state.get("test page", name)
    title = next(title for title, path in names.items() if path == name)
    show_page(SimpleNamespace(title=title, run=page_at(name)))


def start(page="grow", storage=None, **parameters):
    """Open a page in a new session, with these parameters in the address."""
    app = AppTest.from_function(script, args=(page,), default_timeout=120)
    app.query_params.update(parameters)
    if storage:
        exchange = browser_storage._Exchange(True, storage)
        app.session_state[key_of(type(exchange))] = exchange
    return app.run()


def kept(app, class_name):
    """Return the session's one instance of the class of this name."""
    state = app.session_state
    (found,) = (state[key] for key in state if key.endswith(f".{class_name}"))
    return found


def storage_of(app, **changes):
    """Return what the tab's browser holds after the last run."""
    (sent,) = mounted(app, "tree_explorer_storage")
    token = kept(app, "BrowserFiles").token
    held = {"token": token, "current": sent["current"], "earlier": sent["earlier"]}
    return BrowserStorage(**held | changes)


def address_of(app):
    return dict(kept(app, "_AddressState").written)


def link_of(app):
    """Return the parameters that the Share button is given."""
    return dict(parse_qsl(view(app, "share")["query"]))


def reload(app, page="grow", **changes):
    """Load the tab's address again, with these changes to what the browser holds."""
    return start(page, storage_of(app, **changes), **address_of(app))


def notices(app):
    """Return the text of each warning or error on the page."""
    assert not app.exception
    bodies = (element.proto.body for element in app.get("html"))
    return [html.unescape(m) for body in bodies for m in re.findall('role="alert">(.*?)</p>', body)]


def mounted(app, component="tree_explorer"):
    """Return the data of each mount of this component."""
    elements = [one.proto for one in app.get("bidi_component")]
    sent = [json.loads(one.json) for one in elements if one.component_name == component]
    return [json.loads(data) if isinstance(data, str) else data for data in sent]


def view(app, kind):
    """Return the first view of this type that was sent to the browser."""
    return next(data["view"] for data in mounted(app) if data["view"]["type"] == kind)


def upload(app, text, name="mine.csv"):
    return app.file_uploader[0].upload(name, text.encode()).run()


def rows(header, line, count=40):
    """Return CSV text, whose n-th row is `line(n)`."""
    return "\n".join([header, *(line(n) for n in range(count))])


def go(app, page):
    """Move to another page in the same session."""
    app.session_state["test page"] = page
    return app.run()


def workspace(app):
    return kept(app, "Session").workspace


def text_of(app):
    """Return the text of the page's own HTML, without the sidebar."""
    bodies = " ".join(element.proto.body for element in app.main.get("html"))
    return html.unescape(re.sub("<[^>]*>", " ", bodies))


def open_view(app, page, name):
    """Open a page at the view of this name."""
    kept(app, "Session").view.tabs[LIBRARIES_PAGE if page == "race" else page] = name
    return go(app, page)


def look(app, page, name):
    """Open a view, and check that it shows no notice."""
    assert notices(open_view(app, page, name)) == [], name
    return app


def open_column(app, name):
    """Click a column's row in the Data page's list."""
    names = [row["name"] for row in view(app, "columns")["rows"]]
    return send(app, "columns", "opened", column=names.index(name))


def use_column(app, name, is_used):
    """Click a column's checkbox in the Data page's list."""
    return send(app, "columns", "ticked", ticks=[[name, is_used]])


def every_view(app):
    """Click through the page's tabs and their views, and yield the title of each as it opens."""

    def switches(suffix):
        return [w for w in (*app.button_group, *app.selectbox) if suffix in (w.key or "")]

    for tab in switches(":tab")[0].options:
        switches(":tab")[0].set_value(tab).run()
        if not switches(":view:"):
            yield tab
            continue
        for label in switches(":view:")[0].options:
            switches(":view:")[0].set_value(label).run()
            yield label


def send(app, key, name, **message):
    """Deliver a message from the view that is mounted under this key, as the browser does."""
    (element,) = (one for one in app.get("bidi_component") if one.proto.id.endswith(key))
    data = json.loads(element.proto.json)
    playback = (json.loads(data) if isinstance(data, str) else data)["playback"]["id"]
    states = app._tree.get_widget_states()
    event = {"event": name, "value": message | {"playback": playback}}
    trigger = states.widgets.add(id=_make_trigger_id(element.proto.id, "events"))
    trigger.json_trigger_value = json.dumps([event])
    return app._run(states)


def press(app, label):
    """Click the first button whose label starts with this text."""
    return next(button for button in app.button if button.label.startswith(label)).click().run()
