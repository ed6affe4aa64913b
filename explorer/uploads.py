"""Taking files from visitors, within what the host allows. They are held in memory alone."""

import hashlib
import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from engine import InputError, memory
from engine.data.reading import limits
from engine.data.reading.content import content_of
from engine.data.reading.large import files_in
from engine.data.reading.pieces import stamp_of
from engine.render.wording import quoted
from explorer.hosting import host
from explorer.limits import within_limits
from explorer.widgets import record, tell

# A local file beyond this is explored by a sample.
MOST_WHOLE_BYTES = 100 * 2**20
# A model's or a project's JSON takes this many times its size while it is parsed.
_PARSED_COPIES = 10


@dataclass(frozen=True, eq=False)
class Upload:
    name: str
    content: bytes
    path: Path | None = None  # on the user's own computer; the content is then left out if large

    @cached_property
    def digest(self) -> str:
        if self.content or not self.path:
            return hashlib.sha256(self.content).hexdigest()
        stamps = [(file, *stamp_of(file)) for file in files_in(self.path)[0]]
        return hashlib.sha256(repr(stamps).encode()).hexdigest()


_held: "weakref.WeakSet[Upload]" = weakref.WeakSet()  # by anyone, for as long as they keep it


def admitted(name: str, content: bytes) -> Upload:
    own = host()
    if not own.uploads:
        raise InputError("This host takes no uploads.")
    with limits.lowered(own.reading):
        limits.check_bytes(len(content))
    room = max(own.memory_mb / 4, own.upload_mb) * 2**20
    if not own.is_local and sum(len(one.content) for one in list(_held)) + len(content) > room:
        raise InputError(
            "The host is holding all the uploads that it can. Try again in a few minutes."
        )
    _held.add(upload := Upload(name, content))
    return upload


def hand_over(name: str, content: bytes, take: Callable[[Upload], None]) -> None:
    try:
        with within_limits("Opening it"):
            upload, cause = admitted(name, content), f"a file of {len(content) / 2**20:,.0f} MB"
            memory.require(memory.Need(_PARSED_COPIES * len(content), cause, "rows or trees"))
            take(upload)
    except InputError as error:
        tell(f"{quoted(name)} could not be opened. {error}")


def open_path(text: str, take: Callable[[Upload], None]) -> None:
    """A file or folder of the computer that the app runs on, so never for a host's visitors."""
    path = Path(os.path.expanduser(text.strip().strip("\"'")))
    try:
        if "\0" in text or not (os.path.isfile(path) or os.path.isdir(path)):
            raise InputError("There is no such file or folder.")
        is_large = path.is_dir() or path.stat().st_size > MOST_WHOLE_BYTES
        content = b"" if is_large else content_of(path, MOST_WHOLE_BYTES, limits.check_bytes)
        take(Upload(path.resolve().name, content, path.resolve()))
    except InputError as error:
        tell(f"{quoted(path.name or text)} could not be opened. {error}")


def uploader(label: str, name: str, take: Callable[[Upload], None], **arguments: Any) -> None:
    """A new key empties it for the next file. If the host takes no uploads, it is not drawn."""
    counts = record("uploads")
    key = f"{name}:{counts.get(name, 0)}"

    def on_change() -> None:
        if file := st.session_state[key]:
            counts[name] = counts.get(name, 0) + 1
            # Streamlit would keep its own copy for as long as the visit lasts.
            if context := get_script_run_ctx():
                files: Any = context.uploaded_file_mgr
                files.remove_file(context.session_id, file.file_id)
            hand_over(file.name, file.getvalue(), take)

    if host().uploads:
        st.file_uploader(
            label, key=key, on_change=on_change, max_upload_size=int(host().upload_mb), **arguments
        )
