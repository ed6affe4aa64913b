"""Measuring `read_table` beside `pandas.read_csv`, and scoring a file beside reading it."""

import io
import statistics
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import in_new_process, print_row, timed
from engine import read_table
from explorer.cli import main

REPEATS = 5


def generated_frame(rows: int) -> pd.DataFrame:
    """Generate 20 columns: an identifier, a date, 10 measurements, 4 counts and 4 categories.

    About 1% of the measurements are missing.
    """
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, rows), "D")
    frame = pd.DataFrame({"id": np.arange(1, rows + 1), "day": days})
    for at in range(10):
        values = rng.normal(500, 200, rows).round(2)
        frame[f"amount{at}"] = np.where(rng.random(rows) < 0.01, np.nan, values)
    for at in range(4):
        frame[f"count{at}"] = rng.poisson(5**at, rows)
        frame[f"kind{at}"] = rng.choice([f"level {n}" for n in range(3 * 2**at)], rows)
    return frame


def _wide_frame() -> pd.DataFrame:
    """Generate 200 rows of 2,000 measurements."""
    values = np.random.default_rng(0).normal(500, 200, (200, 2000)).round(2)
    return pd.DataFrame(values).add_prefix("amount")


def _read(path: Path, is_ours: bool) -> tuple[float, float]:
    read = read_table if is_ours else pd.read_csv
    with path.open("rb") as file:
        read(io.BytesIO(b"".join(islice(file, 1000))))  # finishes imports and starts threads
    return timed(lambda: read(path))


def report() -> None:
    """Print the time and the memory of reading three sizes of file."""
    headings = "File", "MB", "Seconds", "Time", "Peak MB", "European file, s"
    print_row(*headings, heading=True)
    with tempfile.TemporaryDirectory() as folder:
        clean, european = Path(folder) / "clean.csv", Path(folder) / "european.csv"
        for make in (
            partial(generated_frame, 100_000),
            partial(generated_frame, 1_000_000),
            _wide_frame,
        ):
            frame = make()
            frame.to_csv(clean, index=False)
            frame.to_csv(european, index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
            cases = (clean, True), (clean, False), (european, True)
            repeats = [[in_new_process(_read, *case) for case in cases] for _ in range(REPEATS)]
            ours, peer, ours_on_european = np.median(repeats, axis=0)
            ratio = statistics.median(repeat[0][0] / repeat[1][0] for repeat in repeats)
            print_row(
                f"{len(frame):,} × {frame.shape[1]:,}",
                f"{clean.stat().st_size / 2**20:.0f}",
                f"{ours[0]:.2f} / {peer[0]:.2f}",
                f"**{ratio:.1f}×**",
                f"{ours[1]:.0f} / {peer[1]:.0f}",
                f"{ours_on_european[0]:.2f}",
            )


def _score(model: Path, table: Path) -> tuple[float, float]:
    def run(path: Path) -> None:
        with redirect_stderr(io.StringIO()):
            main(["predict", str(model), str(path), "--out", str(model.with_name("scored.csv"))])

    run(model.with_suffix(".csv"))  # finishes imports and loads the kernels
    return timed(lambda: run(table))


def report_scoring() -> None:
    """Print the time of `tree-explorer predict` with 100 trees, against that of reading."""
    print_row("File", "Reading, s", "Scoring, s", "Against reading", "Peak MB", heading=True)
    frame = generated_frame(1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder) / "rows.csv", Path(folder) / "model.json"
        frame.to_csv(table, index=False)
        frame[:20_000].dropna().to_csv(training := model.with_suffix(".csv"), index=False)
        with redirect_stderr(io.StringIO()), redirect_stdout(io.StringIO()):
            main(
                [
                    "fit",
                    str(training),
                    "--target",
                    "amount0",
                    "--model",
                    "lgbm",
                    "--out",
                    str(model),
                ]
            )
        repeats = [
            (in_new_process(_read, table, True)[0], *in_new_process(_score, model, table))
            for _ in range(REPEATS)
        ]
    reading, scoring, peak = np.median(repeats, axis=0)
    ratio = statistics.median(repeat[1] / repeat[0] for repeat in repeats)
    print_row(
        "1,000,000 × 20", f"{reading:.2f}", f"{scoring:.2f}", f"**{ratio:.1f}×**", f"{peak:.0f}"
    )
