"""Sharing a host between visitors: the queue, pausing for pages, and waiting for shared work."""

import threading
import time
from types import SimpleNamespace

import pytest

from explorer.runtime import scheduling, work
from explorer.runtime.result_cache import ResultCache

KEY = work.Key(("same",), private=False)


@pytest.fixture(autouse=True)
def one_long_fit_at_a_time(hosted, monkeypatch):
    hosted(fits=1)
    monkeypatch.setattr(scheduling, "_POLL_SECONDS", 0)
    monkeypatch.setattr(work, "_shared", ResultCache(9))


def lengthen(task, seconds=scheduling.QUEUE_AFTER_SECONDS):
    """Make a task look as if it had worked this much longer."""
    task._began -= seconds


def another_visitor(action):
    """Start an action on a thread of its own."""
    thread = threading.Thread(target=action, daemon=True)
    thread.start()
    return thread


def test_long_work_queues_while_short_work_goes_ahead():
    has_begun, may_end, waits = threading.Event(), threading.Event(), []

    def fit_first():
        with scheduling.ScheduledTask() as first:
            lengthen(first)
            first.checkpoint(lambda: waits.append("first"))
            has_begun.set()
            may_end.wait()

    def while_waiting():
        waits.append("second")
        if len(waits) == 3:
            may_end.set()
            other.join()

    other = another_visitor(fit_first)
    has_begun.wait()
    with scheduling.ScheduledTask() as short:
        short.checkpoint(pytest.fail)
    with scheduling.ScheduledTask() as second:
        lengthen(second)
        second.checkpoint(while_waiting)
        assert (waits, scheduling._queue) == (["second"] * 3, [threading.get_ident()])
        lengthen(second, 60)
        with pytest.raises(scheduling.TimeLimitExceeded, match="after 60 seconds"):
            second.checkpoint(pytest.fail)
    assert scheduling._queue == []


def test_long_work_inside_long_work_does_not_queue_behind_it():
    with scheduling.ScheduledTask() as outer:
        lengthen(outer)
        outer.checkpoint(pytest.fail)
        with scheduling.ScheduledTask() as inner:
            lengthen(inner)
            inner.checkpoint(lambda: pytest.fail("it waits for itself"))
        assert len(scheduling._queue) == 1
    assert scheduling._queue == []


@pytest.mark.parametrize("seconds_between_checkpoints", [1e-5, 1e-3, 0.05])
def test_work_pauses_four_times_as_long_as_it_runs(monkeypatch, seconds_between_checkpoints):
    worked, slept = [0.0], [0.0]

    def sleep(seconds):
        slept[0] += seconds + 0.0005  # a sleep always lasts a little longer than was asked

    clocks = SimpleNamespace(
        thread_time=lambda: worked[0], monotonic=lambda: worked[0] + slept[0], sleep=sleep
    )
    monkeypatch.setattr(scheduling, "time", clocks)
    monkeypatch.setattr(scheduling, "_interactive_threads", {-1})
    with scheduling.ScheduledTask() as task:
        lengthen(task, scheduling.YIELD_AFTER_SECONDS)
        while worked[0] < 0.2:
            worked[0] += seconds_between_checkpoints
            task.checkpoint(pytest.fail)
    assert slept[0] == pytest.approx(4 * worked[0], rel=0.1)


def test_a_visitor_who_waits_for_shared_work_does_not_hold_it_up(monkeypatch):
    is_waiting, found = threading.Event(), []

    def want_the_same():
        with scheduling.serving(), scheduling.ScheduledTask():
            scheduling._queue.append(threading.get_ident())
            found.append(work.compute(KEY, pytest.fail))
            found.append(threading.get_ident() in scheduling._interactive_threads)

    def job():
        visitors.append(another_visitor(want_the_same))
        is_waiting.wait()
        return set(scheduling._interactive_threads), list(scheduling._queue)

    visitors = []
    monkeypatch.setattr(work, "_allow_cancelling", is_waiting.set)
    assert work.compute(KEY, job) == (set(), [])
    visitors[0].join()
    assert found == [(set(), []), True]


def test_many_who_want_the_same_result_have_it_worked_out_once():
    calls, found, together = [], [], threading.Barrier(6)

    def job():
        calls.append(time.sleep(0.1))
        return "tree"

    def visit():
        together.wait()
        found.append(work.compute(KEY, job))

    visitors = [threading.Thread(target=visit) for _ in range(6)]
    for visitor in visitors:
        visitor.start()
    for visitor in visitors:
        visitor.join()
    assert (len(calls), found) == (1, ["tree"] * 6)
