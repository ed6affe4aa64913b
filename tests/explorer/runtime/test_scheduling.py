"""Sharing a host between visitors: the queue, taking turns, and waiting for shared work."""

import threading
import time
from types import SimpleNamespace

import pytest

from explorer.runtime import scheduling, turns, work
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


def wait_until(is_done):
    while not is_done():
        time.sleep(0.001)


@pytest.fixture
def worked(monkeypatch):
    """The processor time of each thread, which a test sets. No turn ends unless it is offered."""
    seconds = threading.local()
    clocks = SimpleNamespace(
        monotonic=time.monotonic, thread_time=lambda: getattr(seconds, "total", 0)
    )
    monkeypatch.setattr(turns, "time", clocks)
    monkeypatch.setattr(turns, "_LEASE_SECONDS", 1000)
    monkeypatch.setattr(turns, "_SLICE_SECONDS", -1)
    return seconds


def take_a_turn(order, name):
    """Start a visitor who notes its name in its turn, and return once it stands in the line."""

    def visit():
        with turns.taking_turns():
            order.append(name)

    before = len(turns._line.waiting)
    visitor = another_visitor(visit)
    wait_until(lambda: len(turns._line.waiting) > before or not visitor.is_alive())
    return visitor


@pytest.mark.parametrize(
    ("seconds", "expected"), [(0, ["fit", "first", "second"]), (2, ["first", "second", "fit"])]
)
def test_pages_go_in_order_and_ahead_of_work_that_has_had_its_share(worked, seconds, expected):
    order = []
    with turns.taking_turns(), scheduling.ScheduledTask() as task:
        visitors = [take_a_turn(order, name) for name in ("first", "second")]
        worked.total = seconds
        task.checkpoint(pytest.fail)
        order.append("fit")
    for visitor in visitors:
        visitor.join()
    assert order == expected
    assert (turns._line.holder, turns._line.waiting, turns._claims) == (None, [], {})


def test_work_that_has_waited_long_enough_goes_ahead_of_new_pages(worked):
    order = []
    with turns.taking_turns():
        visitor = take_a_turn(order, "page")
        worked.total = 2
        turns._claims[threading.get_ident()].arrived -= 2 * turns._SECONDS_BACK_PER_SECOND
        turns.offer_turn()
        order.append("fit")
    visitor.join()
    assert order == ["fit", "page"]


def test_a_thread_that_passes_no_checkpoint_loses_its_turn():
    order = []
    with turns.taking_turns():
        take_a_turn(order, "page").join(60)
        assert order == ["page"]


def test_work_that_fails_passes_its_turn_on(worked):
    order = []
    with pytest.raises(ZeroDivisionError), turns.taking_turns():
        visitor = take_a_turn(order, "page")
        raise ZeroDivisionError
    visitor.join(60)
    assert order == ["page"]


def test_a_visitor_who_waits_for_shared_work_does_not_hold_it_up(monkeypatch, worked):
    is_waiting, found = threading.Event(), []

    def want_the_same():
        with turns.taking_turns(), scheduling.ScheduledTask():
            scheduling._queue.append(threading.get_ident())
            found.append(work.compute(KEY, pytest.fail))
            found.append(turns._line.holder is turns._claims[threading.get_ident()])

    def job():
        with turns.standing_aside():
            visitors.append(another_visitor(want_the_same))
            is_waiting.wait()
            return turns._line.holder, list(scheduling._queue)

    visitors = []
    monkeypatch.setattr(work, "_allow_cancelling", is_waiting.set)
    assert work.compute(KEY, job) == (None, [])
    visitors[0].join()
    assert found == [(None, []), True]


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
