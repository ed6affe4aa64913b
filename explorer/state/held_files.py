"""Holding visitors' files in memory, so that a reloaded tab finds them again.

A file is held under the random token of the browser that sent it. A session keeps alive only the
files that it is using. The others, and those of a session that has ended, stay until their time is
up or their room is needed.
"""

import math
import secrets
import threading
import time
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from engine import InputError
from engine.data.reading.notes import quote
from explorer.runtime.hosting import host
from explorer.state.file_reference import FileReference
from explorer.state.session import queue_message, session_object
from explorer.state.uploads import UserFile
from explorer.state.view_state import OtherFiles

HOSTED_SECONDS = 30 * 60
_MAX_FILES_OF_A_BROWSER = 10


class _Key(NamedTuple):
    token: str
    sha256: str


class _Lease(NamedTuple):
    """A reference that keeps a file in memory until a certain time."""

    file: UserFile
    ends: float


@dataclass
class BrowserFiles:
    """The token of this session's browser, and the files that the session is using."""

    token: str = field(default_factory=secrets.token_hex)
    in_use: list[UserFile] = field(default_factory=list)


_files: "weakref.WeakValueDictionary[_Key, UserFile]" = weakref.WeakValueDictionary()
_leases: dict[_Key, _Lease] = {}  # the one that ends soonest first
_lock = threading.RLock()
_timer: threading.Timer | None = None


def hold(file: UserFile) -> FileReference:
    """Hold a file for this browser, and return the reference by which it is found again."""
    reference = FileReference(file.name, file.digest)
    browser = session_object(BrowserFiles)
    with _lock:
        if (same := find(reference)) and (same.name, same.path) == (file.name, file.path):
            file = same
        else:
            _make_room(len(file.content))
        _renew(browser.token, file)
    browser.in_use.append(file)
    return reference


def find(reference: FileReference | None) -> UserFile | None:
    """Return this browser's file with the reference's content, if it is still held."""
    if reference is None:
        return None
    browser = session_object(BrowserFiles)
    in_use = (file for file in reversed(browser.in_use) if file.digest == reference.sha256)
    with _lock:
        return next(in_use, None) or _files.get(_Key(browser.token, reference.sha256))


def find_or_name(files: OtherFiles, name: str) -> UserFile | None:
    """Return the file that this field refers to. If it is gone, say so and empty the field."""
    reference = getattr(files, name)
    file = find(reference)
    if reference and not file:
        queue_message(f"The app no longer holds {quote(reference.name)}. Drop it in again.")
        setattr(files, name, None)
    return file


def use_only(references: Iterable[FileReference | None]) -> None:
    """Keep these files alive with the session, and start their time again."""
    browser = session_object(BrowserFiles)
    browser.in_use = list(filter(None, map(find, references)))
    for file in browser.in_use:
        _renew(browser.token, file)


def forget_browser() -> None:
    """Release every file of this browser."""
    browser = session_object(BrowserFiles)
    browser.in_use.clear()
    with _lock:
        for key in [key for key in _files if key.token == browser.token]:
            _files.pop(key, None)
            _leases.pop(key, None)


def _make_room(size: int) -> None:
    """End leases, from the oldest, until this many more bytes fit in the budget for uploads."""
    settings = host()
    room = max(settings.memory_mb / 4, settings.upload_mb) * 2**20
    while sum(len(file.content) for file in _files.values()) + size > room:
        if _leases:
            del _leases[next(iter(_leases))]
        elif settings.is_local:
            return
        else:  # sessions are using all that is left
            raise InputError(
                "The host is holding all the uploads that it can. Try again in a few minutes."
            )


def _renew(token: str, file: UserFile) -> None:
    key = _Key(token, file.digest)
    seconds = math.inf if host().is_local else HOSTED_SECONDS
    with _lock:
        _files[key] = file
        _leases.pop(key, None)
        _leases[key] = _Lease(file, time.monotonic() + seconds)
        for oldest in [key for key in _leases if key.token == token][:-_MAX_FILES_OF_A_BROWSER]:
            del _leases[oldest]
        if _timer is None:
            _end_due_leases()


def _end_due_leases() -> None:
    """End the leases whose time is up, and set a timer for the next, since no visitor may come."""
    global _timer
    with _lock:
        now = time.monotonic()
        for key in [key for key, lease in _leases.items() if lease.ends <= now]:
            del _leases[key]
        soonest = min((lease.ends for lease in _leases.values()), default=math.inf)
        _timer = None
        if soonest < math.inf:
            _timer = threading.Timer(soonest - now, _end_due_leases)
            _timer.daemon = True
            _timer.start()
