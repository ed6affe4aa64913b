"""Running the real command on a file several times as large as the memory that it may use."""

import os
import resource
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.driving import COMMAND, ROOT
from benchmarks.measuring import megabytes, print_row
from engine import warmup

CAP_MB = 650
FILE_TO_CAP_RATIO = 4
_COLUMNS = 28
_BATCH_ROWS = 100_000
_FIT = ("--target", "y", "--model", "lgbm", "--set", "n_estimators=20")


def write_table(path: Path, size: float) -> int:
    """Write a CSV file of at least `size` bytes, and return its number of rows."""
    generator = np.random.default_rng(0)
    rows = 0
    with path.open("wb") as file:
        while file.tell() < size:
            X = generator.normal(size=(_COLUMNS, _BATCH_ROWS))
            y = X[0] + X[1] * X[2] + np.sin(2 * X[3]) + generator.normal(size=_BATCH_ROWS) > 0
            columns = {f"x{at}": values for at, values in enumerate(X)} | {"y": y}
            csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=not rows))
            rows += _BATCH_ROWS
    return rows


def _limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_MB * 2**20,) * 2)


def _run(folder: Path, *arguments: object) -> tuple[str, ...]:
    """Run the command under the memory cap.

    Return its seconds, its peak memory, its peak temporary disk space and its exit status.
    """
    # OpenBLAS reserves much memory for each thread. It never touches it, but the cap would count
    # it.
    env = {"TMPDIR": str(folder), "OPENBLAS_NUM_THREADS": "1"}
    began = time.perf_counter()
    resident = 0.0
    on_disk = 0
    command = [*COMMAND, *map(str, arguments)]
    process = subprocess.Popen(
        command, cwd=ROOT, env=os.environ | env, preexec_fn=_limit_memory, stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        resident = max(resident, megabytes("VmHWM", process.pid))
        with suppress(OSError):  # the files come and go
            on_disk = max(on_disk, sum(f.stat().st_size for f in folder.glob("tree-explorer-*/*")))
        time.sleep(1)
    return (
        f"{time.perf_counter() - began:.0f}",
        f"{resident:.0f}",
        f"{on_disk / 2**20:,.0f}",
        str(process.returncode),
    )


def report() -> None:
    """Print the cost of `fit` and `predict` on the large file."""
    warmup.compile_all()
    with tempfile.TemporaryDirectory() as name:
        table, model, scored = (
            Path(name) / file_name for file_name in ("rows.csv", "model.json", "out.csv")
        )
        rows = write_table(table, FILE_TO_CAP_RATIO * CAP_MB * 2**20)
        print(f"{rows:,} rows, {table.stat().st_size / 2**20:,.0f} MB, under {CAP_MB} MB.\n")
        print_row(
            "Command", "Seconds", "Peak resident MB", "Temporary MB", "Exit status", heading=True
        )
        print_row("`fit`, 20 rounds", *_run(Path(name), "fit", table, *_FIT, "--out", model))
        print_row("`predict`", *_run(Path(name), "predict", model, table, "--out", scored))
