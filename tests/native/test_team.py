"""The team runs every block once, whether or not its helper threads come."""

import sys
import threading
import time

import numba
import numpy as np
import pytest

from engine.native import team
from engine.native.intrinsics import atomic_add, atomic_load
from engine.native.threads import in_blocks


@in_blocks
def count_block(block, blocks, counts, amount):
    counts[block] += amount


@numba.njit(nogil=True)
def count_often(counts, tasks):
    """Post tasks of changing sizes, and return how many were not complete on return."""
    incomplete = 0
    for task in range(tasks):
        blocks = 2 + task % (len(counts) - 1)
        counts[:] = 0
        count_block(blocks, counts, task)
        incomplete += (counts[:blocks] != task).any() or counts[blocks:].any()
    return incomplete


@in_blocks
def meet(block, blocks, arrived):
    """Wait for the other blocks to have begun, which only threads that run together can do."""
    atomic_add(arrived, 0, 1)
    for _ in range(20_000_000_000):
        if atomic_load(arrived, 0) == blocks:
            atomic_add(arrived, 1, 1)
            break


@pytest.mark.parametrize("count", [2, 5])
def test_every_block_runs_once_before_the_task_returns(count):
    with team.claimed(count):
        assert count_often(np.zeros(6, np.int64), 200_000) == 0


def test_a_task_is_finished_without_any_helper_thread():
    assert count_often(np.zeros(6, np.int64), 100) == 0


def test_helper_threads_run_blocks_and_then_go_to_sleep():
    arrived = np.zeros(2, np.int64)
    run = numba.njit(nogil=True)(lambda arrived: meet(3, arrived))
    with team.claimed(3):
        run(arrived)
    assert arrived.tolist() == [3, 3]

    def is_any_awake():
        frames = sys._current_frames()
        innermost = (frames[thread.ident].f_code.co_name for thread in threading.enumerate())
        return "_help_when_woken" in innermost

    deadline = time.monotonic() + 60
    while is_any_awake():
        assert time.monotonic() < deadline
        time.sleep(0.01)
