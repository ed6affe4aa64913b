"""Measuring the first call of each kernel, with an empty cache and with a full one."""

import os
import tempfile
from unittest import mock

from benchmarks.measuring import in_new_process, print_row, timed
from engine import warmup
from engine.native.cache import CACHE_VARIABLE


def _first_calls() -> list[float]:
    return [timed(run)[0] for run in warmup.STAGES.values()]


def report() -> None:
    """Print the seconds of each warm-up stage in two new processes that share a new cache."""
    with (
        tempfile.TemporaryDirectory() as empty,
        mock.patch.dict(os.environ, {CACHE_VARIABLE: empty}),
    ):
        cold, cached = in_new_process(_first_calls), in_new_process(_first_calls)
    print_row("Kernels", "First call ever, s", "First call in a later process, s", heading=True)
    for stage, first, later in zip(warmup.STAGES, cold, cached, strict=True):
        print_row(stage.capitalize(), f"{first:.1f}", f"{later:.2f}")
