"""Running a piece of work once: cached, with a progress bar, and cancelled by a newer change.

Pages call `compute` with a `Key` that names the result. Results on the sample tables are shared
by all visitors. Results on a visitor's own data stay in that visitor's session.
"""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import streamlit as st

from engine import InputError, memory, progress
from explorer.runtime.hosting import host
from explorer.runtime.limits import within_limits
from explorer.runtime.result_cache import ResultCache
from explorer.runtime.scheduling import HostLimitExceeded, waiting

Result = TypeVar("Result")

PROGRESS_AFTER_SECONDS = 0.7
ASK_BEYOND_SECONDS = 10.0
_ESTIMATE_AFTER_SECONDS = 1.5
_REDRAW_SECONDS = 0.2


@dataclass(frozen=True)
class Key:
    """The name of a result. Its parts must include everything that the result depends on."""

    parts: tuple[Hashable, ...]
    private: bool  # whether it depends on a visitor's own data, and so is cached for that visitor
    # The working memory that any result under this key takes, beyond what the engine declares.
    needs: tuple[memory.Need, ...] = field(default=(), compare=False)

    def plus(self, *parts: Hashable) -> "Key":
        """Return the key of a result that depends on this one and on these further parts."""
        return replace(self, parts=(*self.parts, *parts))

    def needing(self, need: memory.Need) -> "Key":
        """Return the same key, with one more need of memory."""
        return replace(self, needs=(*self.needs, need))

    @property
    def unshared(self) -> "Key":
        """The same key, for a result that only this visitor may see."""
        return replace(self, private=True)


_shared = ResultCache(capacity=600)
# The shared results that are being computed. Each event is set when its work ends.
_in_progress: dict[Key, threading.Event] = {}


class CachedError(str):
    """The message of an `InputError`, cached in place of the result that could not be made."""


class ApprovalNeeded(Exception):
    """The work would take long, so the page ends here, with a button that calls `approve`."""

    def __init__(self, message: str, key: Key) -> None:
        super().__init__(message)
        self.key = key


def compute(
    key: Key, work: Callable[[], Result], doing: str = "Calculating", may_ask: bool = True
) -> Result:
    """Return the cached result under `key`, or else call `work` and cache what it returns.

    `doing` labels the progress bar. With `may_ask`, work that is expected to take long stops and
    waits for the visitor's approval. `work` must not return None, which means "not cached".
    """
    with _one_computation_of(key):
        result = get_or_compute(
            _cache_for(key), key, lambda: run_with_progress(key, work, doing, may_ask)
        )
    if isinstance(result, CachedError):
        raise InputError(result)
    return result


def get_or_compute(
    cache: ResultCache, key: Key, work: Callable[[], Result]
) -> Result | CachedError:
    """Return what `cache` holds under `key`, calling `work` first if it holds nothing.

    An `InputError` is cached too, or a bad file would be read again on every rerun.
    """
    if (result := cache.get(key)) is None:
        try:
            result = work()
        except InputError as error:
            if any(isinstance(cause, HostLimitExceeded) for cause in (error, error.__cause__)):
                raise
            result = CachedError(error)
        cache.put(key, result)
    return result


def cached(key: Key) -> Any:
    """Return the cached result or `CachedError` under this key, or None."""
    return _cache_for(key).get(key)


def _cache_for(key: Key) -> ResultCache:
    if key.private:
        return st.session_state.setdefault("results", ResultCache(capacity=24))
    return _shared


@contextmanager
def _one_computation_of(key: Key) -> Iterator[None]:
    """Wait while another visitor computes this result, as when a whole class opens one link."""
    if key.private or _shared.get(key) is not None:
        yield
        return
    mine = threading.Event()
    while (other := _in_progress.setdefault(key, mine)) is not mine:
        with waiting():
            while not other.wait(_REDRAW_SECONDS):
                _allow_cancelling()
    try:
        yield
    finally:
        del _in_progress[key]
        mine.set()


def approve(key: Key) -> None:
    """Let the work under this key run however long it takes, and the work that follows from it."""
    st.session_state["approved"] = key


def is_done_or_approved(key: Key) -> bool:
    """Tell whether work that is known to be long can be called for without asking the visitor."""
    return cached(key) is not None or _is_approved(key)


def _is_approved(key: Key) -> bool:
    approved = st.session_state.get("approved")
    return approved is not None and key.parts[: len(approved.parts)] == approved.parts


def _allow_cancelling() -> None:
    """Read the session's state, which is when Streamlit ends a run that has been superseded."""
    st.session_state.get("approved")


class _ProgressMonitor:
    """Draws the progress of one piece of work, and stops it for approval if it will take long."""

    def __init__(self, key: Key, doing: str, may_ask: bool) -> None:
        self._key = key
        self._doing = doing
        self._may_ask = may_ask
        # On a host a fit has one thread, whose own time other visitors cannot stretch.
        self._clock = time.monotonic if host().is_local else time.thread_time
        self._began = self._clock()
        self._first_report: tuple[float, float] | None = None  # its time, and the share done
        self._next_drawing = time.monotonic() + PROGRESS_AFTER_SECONDS
        self._is_drawn = False

    def report(self, share_done: float) -> None:
        """Take one of the engine's reports of progress."""
        progress.checkpoint()
        is_approved = _is_approved(self._key)
        expected = self._expected_seconds(share_done)
        if self._may_ask and expected > ASK_BEYOND_SECONDS and not is_approved:
            message = f"{self._doing} takes about {expected:.0f} seconds with these settings."
            raise ApprovalNeeded(message, self._key)
        self._draw(share_done, f"{self._doing}…")

    def show_waiting(self) -> None:
        """Say that the work stands in the host's queue."""
        self._draw(0.0, "Waiting for other visitors’ long fits to end…")

    def clear(self) -> None:
        """Remove the progress bar, if one was drawn."""
        if self._is_drawn:
            status().empty()

    def _expected_seconds(self, share_done: float) -> float:
        """Estimate the whole work's time. Return 0 if it is too early to tell, or half is done."""
        now = self._clock()
        # The pace is measured from the first report, since what comes before it happens only once.
        self._first_report = self._first_report or (now, share_done)
        first_time, first_share = self._first_report
        if not (now - first_time > _ESTIMATE_AFTER_SECONDS and first_share < share_done < 0.5):
            return 0.0
        pace = (now - first_time) / max(share_done - first_share, 0.001)
        return first_time - self._began + pace * (1 - first_share)

    def _draw(self, share_done: float, text: str) -> None:
        if time.monotonic() > self._next_drawing:
            self._next_drawing = time.monotonic() + _REDRAW_SECONDS
            self._is_drawn = True
            status().progress(share_done, text)


def run_with_progress(key: Key, work: Callable[[], Result], doing: str, may_ask: bool) -> Result:
    """Call `work` as `compute` does, within the host's limits, but cache nothing."""
    monitor = _ProgressMonitor(key, doing, may_ask)
    with (
        within_limits(doing, key.private, _allow_cancelling, monitor.show_waiting),
        progress.listening(monitor.report),
    ):
        memory.require(*key.needs)
        result = work()
    monitor.clear()
    return result


def reserve_status() -> None:
    """Set aside the one place for progress, so that showing it moves no other element."""
    st.session_state["status"] = st.empty()


def status() -> Any:
    """Return the placeholder that `reserve_status` set aside."""
    return st.session_state["status"]
