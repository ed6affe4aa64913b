"""Walking through every page and tab, and recording all that a browser would be sent."""

import re

import streamlit as st
from google.protobuf import text_format

from engine import InputError
from explorer.state import links
from tests.explorer.driving import go


class Walker:
    """Finds pages in the navigation, and views in their tabs, switches and `view` parameters."""

    def __init__(self, monkeypatch):
        self._views = []
        self.downloads = {}
        bind, download_button = links.bind, st.download_button

        def note_view(name, owner, slot, options):
            if name == "view":
                self._views.append((owner, slot, list(options)))
            bind(name, owner, slot, options)

        def note_download(label, data, file_name, *others, **arguments):
            self.downloads[file_name] = data
            return download_button(label, data, file_name, *others, **arguments)

        monkeypatch.setattr(links, "bind", note_view)
        monkeypatch.setattr(st, "download_button", note_download)

    def pages(self, app):
        return [page._url_path for page in app.session_state["pages"].values()]

    def walk(self, app, page):
        """Yield the name of each view of a page while it is open, with what was sent for it."""
        seen = set()
        self._run(lambda: go(app, page))
        yield page, self._sent(app)
        yield from self._walk(app, page, seen)

    def _walk(self, app, name, seen):
        for labels, choose in self._switches(app):
            if labels in seen:
                continue
            seen.add(labels)
            for label in labels:
                choose(label)
                self._run(app.run)
                yield f"{name}/{label}", self._sent(app)
                yield from self._walk(app, f"{name}/{label}", seen)

    def _switches(self, app):
        found = [
            (tuple(options), lambda label, at=(owner, slot): links.set_choice(*at, label))
            for owner, slot, options in self._views
        ]
        for block in (one for one in app.main if one.type == "tab_container"):
            if key := block.proto.tab_container.id.split("-", 2)[-1]:
                labels = tuple(tab.label for tab in block.children.values())
                found.append((labels, lambda label, k=key: app.session_state.__setitem__(k, label)))
        return found

    def _run(self, run):
        self._views.clear()
        self.downloads.clear()
        assert not run().exception

    def _sent(self, app):
        protos = [one.proto for one in app._tree if one.type not in ("root", "main", "sidebar")]
        text = "\n".join(text_format.MessageToString(one, as_utf8=True) for one in protos if one)
        for name, data in self.downloads.items():
            try:
                text += f"\n{name}: {data() if callable(data) else data}"
            except InputError as error:
                text += f"\n{name} failed: {error}"
        return re.sub("[0-9a-f]{32,}", "ID", text)  # those of playbacks and downloads are random
