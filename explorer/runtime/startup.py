"""The first start: compiling the kernels while the visitor watches a progress bar.

The server compiles the split search itself, since it has nothing else to do until then. All the
rest is compiled meanwhile by a second process, which holds up no page, and fills the shared cache.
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
from explorer.runtime import garbage_collection

_SERVER_STAGES = ("sorting", "split search")
_starting = threading.Lock()


@cache
def _start_compilers() -> Callable[[], bool]:
    """Start the compiling thread and process, and return a test of whether either still runs."""
    garbage_collection.tune_for_server()
    if all(map(warmup.is_compiled, warmup.STAGES)):
        return lambda: False
    other_stages = [stage for stage in warmup.STAGES if stage not in _SERVER_STAGES]
    process = subprocess.Popen(
        [sys.executable, "-m", warmup.__name__, *other_stages],
        cwd=Path(engine.__file__).parents[1],
        env=os.environ | {CACHE_VARIABLE: str(cache_folder().parent)},
    )
    if sys.platform != "win32":
        # The first tree does not need this process, so the server and the browser go first.
        os.setpriority(os.PRIO_PROCESS, process.pid, min(os.nice(0) + 5, 19))
    thread = threading.Thread(target=warmup.compile_all, args=(_SERVER_STAGES,), daemon=True)
    thread.start()
    return lambda: thread.is_alive() or process.poll() is None


def begin() -> Callable[[], bool]:
    """Start compiling, if that has not begun. Return a test of whether it is still going on."""
    with _starting:
        return _start_compilers()


def wait_for(last_stage: str) -> None:
    """Show a progress bar until the warm-up stages up to this one are compiled.

    If the compilers fail, it returns anyway, and each kernel is compiled when it is first used.
    """
    is_compiling = begin()
    stages = list(warmup.STAGES)
    needed = stages[: stages.index(last_stage) + 1]
    if not is_compiling() or all(map(warmup.is_compiled, needed)):
        return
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
