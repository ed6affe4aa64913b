"""The widget that takes a file from the visitor."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from explorer.runtime.hosting import host
from explorer.runtime.private_apis import discard_uploaded_file
from explorer.state.session import session_object
from explorer.state.uploads import UserFile, open_upload


@dataclass
class _UploadCounts:
    by_name: dict[str, int] = field(default_factory=dict)


def limit_style() -> str:
    """Return the texts that `style.css` shows in place of Streamlit's words about a file's size.

    Streamlit knows one limit, which must be a project's, and shows a refusal's reason on hover.
    """
    tables, projects = f"{host().upload_mb:,.0f} MB", f"{host().project_mb:,} MB"
    refusal = f"It was not taken. A table may have up to {tables}, and a project {projects}."
    return f':root {{ --upload-limit: "Up to {tables}"; --upload-refusal: "{refusal}"; }}'


def uploader(label: str, name: str, take: Callable[[UserFile], None], **arguments: Any) -> None:
    """Draw a file uploader that passes each file to `take`, unless the host takes no uploads."""
    # The key changes with each file, which empties the widget for the next one.
    counts = session_object(_UploadCounts).by_name
    key = f"{name}:{counts.get(name, 0)}"

    def on_change() -> None:
        if file := st.session_state[key]:
            counts[name] = counts.get(name, 0) + 1
            discard_uploaded_file(file.file_id)
            open_upload(file.name, file.getvalue(), take)

    if host().uploads:
        st.file_uploader(
            label, key=key, on_change=on_change, max_upload_size=host().project_mb, **arguments
        )
