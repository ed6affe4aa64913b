"""The first start, when the kernels have not been compiled for this computer.

A second process compiles them all, which holds up no page. Meanwhile a tree on a small table is
grown by the same code as plain Python. For anything else the visitor watches a progress bar, and
the server, which then has nothing else to do, compiles the split search.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import streamlit as st

import engine
from engine import warmup
from engine.native.cache import CACHE_VARIABLE, cache_folder
from engine.native.interpreting import is_interpreting
from explorer.runtime import garbage_collection

_TREE_STAGE = "split explanations"  # the last of the stages that a CART tree needs
_SERVER_STAGES = ("sorting", "split search")
_MOST_INTERPRETED_CELLS = 15_000  # at which a tree of the default depth takes about a second
_starting = threading.Lock()


@cache
def _start_compiler() -> Callable[[], bool]:
    """Start the compiling process, and return a test of whether it still runs."""
    garbage_collection.tune_for_server()
    if all(map(warmup.is_compiled, warmup.STAGES)):
        return lambda: False
    # The server's stages come late here, so that the two seldom compile the same kernel.
    stages = [stage for stage in warmup.STAGES if stage not in _SERVER_STAGES]
    first_to_need_them = stages.index("ensembles")
    stages[first_to_need_them:first_to_need_them] = _SERVER_STAGES
    process = subprocess.Popen(
        [sys.executable, "-m", warmup.__name__, *stages],
        cwd=Path(engine.__file__).parents[1],
        env=os.environ | {CACHE_VARIABLE: str(cache_folder().parent)},
    )
    if sys.platform != "win32":
        # The first tree does not need this process, so the server and the browser go first.
        os.setpriority(os.PRIO_PROCESS, process.pid, min(os.nice(0) + 10, 19))
    return lambda: process.poll() is None


@cache
def _compile_in_server() -> None:
    threading.Thread(target=warmup.compile_all, args=(_SERVER_STAGES,), daemon=True).start()


def begin() -> Callable[[], bool]:
    """Start compiling, if that has not begun. Return a test of whether it is still going on."""
    with _starting:
        return _start_compiler()


def _pending(last_stage: str) -> bool:
    """Return whether any stage up to this one is still to be compiled."""
    is_compiling = begin()
    return is_compiling() and not all(map(warmup.is_compiled, _stages_up_to(last_stage)))


def _stages_up_to(last_stage: str) -> list[str]:
    stages = list(warmup.STAGES)
    return stages[: stages.index(last_stage) + 1]


def prepare_for_tree(cells: int) -> None:
    """Get ready to grow and explain one CART tree on a table of this many cells.

    If its kernels are not compiled and the table is small, this thread interprets them until it
    next calls `wait_for`.
    """
    if cells <= _MOST_INTERPRETED_CELLS:
        is_interpreting.set(_pending(_TREE_STAGE))
    else:
        wait_for(_TREE_STAGE)


def wait_for(last_stage: str) -> None:
    """Show a progress bar until the warm-up stages up to this one are compiled.

    If the compiler fails, it returns anyway, and each kernel is compiled when it is first used.
    """
    is_interpreting.set(False)
    if not _pending(last_stage):
        return
    _compile_in_server()
    is_compiling, needed = begin(), _stages_up_to(last_stage)
    bar = st.empty()
    began = time.monotonic()
    for done, stage in enumerate(needed):
        stage_began = time.monotonic()
        while is_compiling() and not warmup.is_compiled(stage):
            waited = time.monotonic() - stage_began
            text = (
                f"Compiling the engine for this computer: {stage} (step {done + 1} of "
                f"{len(needed)}, {time.monotonic() - began:.0f} s). This happens only once."
            )
            # A stage's length is unknown, so the bar creeps towards its end and never reaches it.
            bar.progress((done + waited / (waited + 4)) / len(needed), text)
            time.sleep(0.2)
    bar.empty()
