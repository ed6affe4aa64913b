"""The first start: compiling the kernels while the visitor watches a progress bar.

The server compiles the split search itself, since it has nothing else to do until then. All the
rest is compiled meanwhile by a second process, which holds up no page, and fills the shared cache.
"""

import gc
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

_HERE = ("sorting", "split search")
_starting = threading.Lock()


def _compile_here() -> None:
    usual = gc.get_threshold()
    gc.set_threshold(warmup.GC_THRESHOLD)
    try:
        warmup.compile_all(_HERE)
    finally:
        gc.set_threshold(*usual)


@cache
def _compilers() -> Callable[[], bool]:
    """Gives a test of whether any is still at work."""
    garbage_collection.begin()
    if all(map(warmup.is_compiled, warmup.STAGES)):
        return lambda: False
    process = subprocess.Popen(
        [sys.executable, "-m", warmup.__name__, *(s for s in warmup.STAGES if s not in _HERE)],
        cwd=Path(engine.__file__).parents[1],
        env=os.environ | {CACHE_VARIABLE: str(cache_folder().parent)},
    )
    if sys.platform != "win32":  # the first tree waits for the server and the browser, not for it
        os.setpriority(os.PRIO_PROCESS, process.pid, min(os.nice(0) + 5, 19))
    (thread := threading.Thread(target=_compile_here, daemon=True)).start()
    return lambda: thread.is_alive() or process.poll() is None


def begin() -> Callable[[], bool]:
    with _starting:
        return _compilers()


def wait_for(last_stage: str) -> None:
    """Return once the stages up to this one are compiled. Should that fail, they compile on use."""
    is_compiling, stages = begin(), list(warmup.STAGES)
    needed = stages[: stages.index(last_stage) + 1]
    if not is_compiling() or all(map(warmup.is_compiled, needed)):
        return
    bar, began = st.empty(), time.monotonic()
    for done, stage in enumerate(needed):
        stage_began = time.monotonic()
        while is_compiling() and not warmup.is_compiled(stage):
            waited = time.monotonic() - stage_began
            text = (
                f"Compiling the engine for this computer: {stage} (step {done + 1} of "
                f"{len(needed)}, {time.monotonic() - began:.0f} s). This happens only once."
            )
            bar.progress((done + waited / (waited + 4)) / len(needed), text)
            time.sleep(0.2)
    bar.empty()
