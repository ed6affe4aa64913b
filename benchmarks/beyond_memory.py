"""The real command, on a file several times as large as the memory that it is allowed."""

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

CAP_MB, TIMES = 650, 4
_COLUMNS, _BATCH_ROWS = 28, 100_000
_FIT = ("--target", "y", "--model", "lgbm", "--set", "n_estimators=20")


def write_table(path: Path, size: float) -> int:
    """Returns its rows."""
    generator, rows = np.random.default_rng(0), 0
    with path.open("wb") as file:
        while file.tell() < size:
            X = generator.normal(size=(_COLUMNS, _BATCH_ROWS))
            y = X[0] + X[1] * X[2] + np.sin(2 * X[3]) + generator.normal(size=_BATCH_ROWS) > 0
            columns = {f"x{at}": values for at, values in enumerate(X)} | {"y": y}
            csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=not rows))
            rows += _BATCH_ROWS
    return rows


def _cap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_MB * 2**20,) * 2)


def _run(folder: Path, *arguments: object) -> tuple[str, ...]:
    # OpenBLAS sets aside much for each thread that it never touches, which would count.
    env = {"TMPDIR": str(folder), "OPENBLAS_NUM_THREADS": "1"}
    began, resident, on_disk = time.perf_counter(), 0.0, 0
    command = [*COMMAND, *map(str, arguments)]
    process = subprocess.Popen(
        command, cwd=ROOT, env=os.environ | env, preexec_fn=_cap, stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        resident = max(resident, megabytes("VmHWM", process.pid))
        with suppress(OSError):  # the files come and go
            on_disk = max(on_disk, sum(f.stat().st_size for f in folder.glob("tree-explorer-*/*")))
        time.sleep(1)
    verdict = "met" if process.returncode == 0 and resident <= CAP_MB else "MISSED"
    return (
        f"{time.perf_counter() - began:.0f}",
        f"{resident:.0f}",
        f"{on_disk / 2**20:,.0f}",
        verdict,
    )


def report() -> None:
    warmup.compile_all()
    with tempfile.TemporaryDirectory() as name:
        table, model, scored = (Path(name) / own for own in ("rows.csv", "model.json", "out.csv"))
        rows = write_table(table, TIMES * CAP_MB * 2**20)
        print(f"{rows:,} rows, {table.stat().st_size / 2**20:,.0f} MB, under {CAP_MB} MB.\n")
        print_row("Command", "Seconds", "Peak resident MB", "Temporary MB", "Target", heading=True)
        print_row("`fit`, 20 rounds", *_run(Path(name), "fit", table, *_FIT, "--out", model))
        print_row("`predict`", *_run(Path(name), "predict", model, table, "--out", scored))
