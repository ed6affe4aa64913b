"""Timing a call in a fresh process, and printing tables."""

import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from explorer.runtime import garbage_collection

Result = TypeVar("Result")

_STATUS = Path("/proc/self/status")


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with new_process() as pool:
        return pool.submit(function, *arguments).result()


def megabytes(field: str, process: int | str = "self") -> float:
    """Return a process's memory on Linux: "VmRSS" for now, or "VmHWM" for its peak."""
    status = Path(f"/proc/{process}/status")
    found = re.search(rf"{field}:\s+(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) / 1024 if found else float("nan")


def timed(call: Callable[[], object]) -> tuple[float, float]:
    """Return a call's seconds, and on Linux the megabytes that it added at its peak."""
    garbage_collection.release()  # or the call would reuse freed memory unseen
    if _STATUS.exists():
        _STATUS.with_name("clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    began = time.perf_counter()
    call()
    return time.perf_counter() - began, megabytes("VmHWM") - before


def cpu_ticks() -> tuple[int, int]:
    """Return the processor time used so far, and the time that the hypervisor took, on Linux."""
    if not (counts := Path("/proc/stat")).exists():
        return 0, 0
    user, nice, system, *_, stolen = map(int, counts.read_text().split()[1:9])
    return user + nice + system, stolen


def print_row(*cells: object, heading: bool = False) -> None:
    """Print one row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if heading:
        print_row(*["---"] * len(cells))
