"""The cached property that has no lock."""

import threading

from engine.caching import cached_property


def test_a_value_is_computed_once_and_holds_up_no_other_instance():
    has_begun, may_end, calls = threading.Event(), threading.Event(), []

    class Forest:
        @cached_property
        def score(self):
            calls.append(self)
            if self is slow:
                has_begun.set()
                return may_end.wait(20)
            return 7

    slow, quick = Forest(), Forest()
    thread = threading.Thread(target=lambda: slow.score)
    thread.start()
    has_begun.wait()
    assert (quick.score, quick.score) == (7, 7)
    may_end.set()
    thread.join()
    assert (slow.score, calls) == (True, [slow, quick])
