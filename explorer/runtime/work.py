"""Doing a piece of work once: kept for reuse, with progress, and cancelled by a newer change."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import streamlit as st

from engine import InputError, memory, progress
from explorer.runtime import scheduling
from explorer.runtime.hosting import host
from explorer.runtime.limits import within_limits
from explorer.runtime.result_cache import ResultCache

Result = TypeVar("Result")

PROGRESS_AFTER_SECONDS = 0.7
ASK_BEYOND_SECONDS = 10.0
_ESTIMATE_AFTER_SECONDS = 1.5
_REDRAW_SECONDS = 0.2


@dataclass(frozen=True)
class Key:
    """Names a result. One that depends on a visitor's own data is kept for that visitor alone."""

    parts: tuple[Hashable, ...]
    private: bool
    # The working memory of any result under this key, beyond what its work declares.
    needs: tuple[memory.Need, ...] = field(default=(), compare=False)

    def plus(self, *parts: Hashable) -> "Key":
        return replace(self, parts=(*self.parts, *parts))

    def needing(self, need: memory.Need) -> "Key":
        return replace(self, needs=(*self.needs, need))

    @property
    def unshared(self) -> "Key":
        return replace(self, private=True)


_shared = ResultCache(capacity=600)
# Work on samples that is under way, for others who want the same to wait for.
_under_way: dict[Key, threading.Event] = {}


class CachedError(str):
    """Why there is no result."""


class ApprovalNeeded(Exception):
    """The work would take long, so the page ends here, with a button to go ahead."""

    def __init__(self, message: str, key: Key) -> None:
        super().__init__(message)
        self.key = key


class _TooLong(Exception):
    pass


def compute(
    key: Key, work: Callable[[], Result], doing: str = "Working", may_ask: bool = True
) -> Result:
    """With `may_ask`, work that looks long waits for a button."""
    with _only_one_at(key):
        result = get_or_compute(
            _store_for(key), key, lambda: run_with_progress(key, work, doing, may_ask)
        )
    if isinstance(result, CachedError):
        raise InputError(result)
    return result


def get_or_compute(
    store: ResultCache, key: Key, work: Callable[[], Result]
) -> Result | CachedError:
    """A refusal is kept too, or a bad file would be read on every rerun."""
    if (result := store.get(key)) is None:
        try:
            result = work()
        except InputError as error:
            if any(
                isinstance(own, scheduling.HostLimitExceeded) for own in (error, error.__cause__)
            ):
                raise
            result = CachedError(error)
        store.put(key, result)
    return result


@contextmanager
def _only_one_at(key: Key) -> Iterator[None]:
    """A class that opens one link at once has its result worked out once."""
    if key.private or _shared.get(key) is not None:
        yield
        return
    mine = threading.Event()
    while (other := _under_way.setdefault(key, mine)) is not mine:
        other.wait(_REDRAW_SECONDS)
        _approval()
    try:
        yield
    finally:
        del _under_way[key]
        mine.set()


def approve(key: Key) -> None:
    st.session_state["approved"] = key


def _approval() -> Key | None:
    """Touching the session also lets Streamlit end this run, for a newer one or for good."""
    return st.session_state.get("approved")


def cached(key: Key) -> Any:
    """The result or the refusal, if there is one yet."""
    return _store_for(key).get(key)


def _store_for(key: Key) -> ResultCache:
    return (
        st.session_state.setdefault("results", ResultCache(capacity=24)) if key.private else _shared
    )


def run_with_progress(key: Key, work: Callable[[], Result], doing: str, may_ask: bool) -> Result:
    """With progress and cancelling, for work that keeps its own results."""
    # On a host a fit has one thread, whose own time other visitors cannot stretch.
    clock = time.monotonic if host().is_local else time.thread_time
    began, next_drawing, is_drawn = clock(), time.monotonic() + PROGRESS_AFTER_SECONDS, False
    first: tuple[float, float] | None = None

    def draw(share_done: float, text: str) -> None:
        nonlocal next_drawing, is_drawn
        if time.monotonic() > next_drawing:
            next_drawing, is_drawn = time.monotonic() + _REDRAW_SECONDS, True
            status().progress(share_done, text)

    def while_waiting() -> None:
        draw(0.0, "Waiting for other visitors’ long fits to end…")

    def listen(share_done: float) -> None:
        nonlocal first
        progress.checkpoint()
        approved = _approval()
        # A yes also covers the work that follows from it.
        is_approved = approved and key.parts[: len(approved.parts)] == approved.parts
        now = clock()
        # The pace is taken from the first report on, since what comes before it happens only once.
        since, share_then = first = first or (now, share_done)
        pace = (now - since) / max(share_done - share_then, 0.001)
        expected = since - began + pace * (1 - share_then)
        is_foreseeable = now - since > _ESTIMATE_AFTER_SECONDS and share_then < share_done < 0.5
        if may_ask and is_foreseeable and expected > ASK_BEYOND_SECONDS and not is_approved:
            raise _TooLong(expected)
        draw(share_done, f"{doing}…")

    try:
        with (
            within_limits(doing, key.private, _approval, while_waiting),
            progress.listening(listen),
        ):
            memory.require(*key.needs)
            result = work()
    except _TooLong as long:
        message = f"{doing} takes about {long.args[0]:.0f} seconds with these settings."
        raise ApprovalNeeded(message, key) from None
    if is_drawn:
        status().empty()
    return result


def reserve_status() -> None:
    """Set aside the one place for progress, so that showing it moves no other element."""
    st.session_state["status"] = st.empty()


def status() -> Any:
    return st.session_state["status"]
