"""Running the pages without a browser."""

import html
import json
import re

from streamlit.testing.v1 import AppTest


def script(name):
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
    st.navigation(list(pages.values()))
    name = st.session_state.get("test page", name)
    title = next(title for title, path in names.items() if path == name)
    show_page(SimpleNamespace(title=title, run=page_at(name)))


def start(page="grow", **parameters):
    app = AppTest.from_function(script, args=(page,), default_timeout=120)
    app.query_params.update(parameters)
    return app.run()


def notices(app):
    assert not app.exception
    bodies = (element.proto.body for element in app.get("html"))
    return [html.unescape(m) for body in bodies for m in re.findall('role="alert">(.*?)</p>', body)]


def view(app, kind):
    sent = (json.loads(json.loads(element.proto.json)) for element in app.get("bidi_component"))
    return next(data["view"] for data in sent if data["view"]["type"] == kind)


def upload(app, text, name="mine.csv"):
    return app.file_uploader[0].upload(name, text.encode()).run()


def rows(header, line, count=40):
    return "\n".join([header, *(line(n) for n in range(count))])


def go(app, page):
    app.session_state["test page"] = page
    return app.run()


def text_of(app):
    bodies = " ".join(element.proto.body for element in app.main.get("html"))
    return html.unescape(re.sub("<[^>]*>", " ", bodies))


def look(app, page, lens):
    go(app, page).button_group(key=f"{page}:lens").set_value(lens).run()
    assert notices(app) == [], lens
    return app


def press(app, label):
    return next(button for button in app.button if button.label.startswith(label)).click().run()
