"""Measuring a classroom of visitors on one host: the real server, with its hosting defaults."""

import asyncio
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import driving
from benchmarks.measuring import megabytes, print_row
from benchmarks.visitor import visiting
from engine import warmup
from explorer.proxy import find_nginx
from explorer.state.sources import SAMPLES

SECONDS = 60
UPLOAD_MINUTES = 15
_ARRIVING_SECONDS = 10
_PAUSE_SECONDS = 2, 6

_UPLOADERS = 4
# Each page's share of the visitors, and the sliders that they move there.
_PAGES = {
    "grow": (
        6,
        (
            "setting:tree:max_depth",
            "setting:tree:min_samples_leaf",
            "setting:tree:min_samples_split",
        ),
    ),
    "prune": (2, ("setting:tree:min_samples_leaf",)),
    "ensemble": (2, ("setting:forest:max_depth", "setting:forest:n_estimators")),
}


class Class(NamedTuple):
    """One run of the benchmark."""

    size: int
    with_forest: bool = False  # whether one more visitor fits large forests
    is_behind_nginx: bool = False


_CLASSES = Class(30), Class(30, with_forest=True), Class(100), Class(100, is_behind_nginx=True)


@contextmanager
def hosting(is_behind_nginx: bool = False, **settings: object) -> Iterator[driving.Address]:
    """Start one server, or two behind nginx, with these host settings, and yield the address.

    Each page is visited once on each server, so that no measured visit is its first.
    """

    async def first_visit() -> None:
        for page in _PAGES:
            for _ in range(2 if is_behind_nginx else 1):
                async with visiting(address, page, "") as visitor:
                    await visitor.run()

    warmup.compile_all()
    env = {f"TREE_EXPLORER_{name.upper()}": str(value) for name, value in settings.items()}
    env["STREAMLIT_SERVER_ENABLE_XSRF_PROTECTION"] = "false"
    command = driving.BEHIND_NGINX if is_behind_nginx else driving.AS_A_HOST
    with driving.serving(command, env=env) as address:
        asyncio.run(first_visit())
        yield address


async def _pupil(address: str, number: int, waits: list[float], errors: list[str]) -> None:
    """Act as one visitor, who moves a slider every few seconds, and record each wait."""
    generator = random.Random(number)
    until = time.monotonic() + _ARRIVING_SECONDS + SECONDS
    pages = [page for page, (share, _) in _PAGES.items() for _ in range(share)]
    page = pages[number % len(pages)]
    table = list(SAMPLES)[number // 2 % len(SAMPLES)]
    await asyncio.sleep(generator.uniform(0, _ARRIVING_SECONDS))
    async with visiting(address, page, f"table={table}") as visitor:
        waits.append(await visitor.run())
        while time.monotonic() + (pause := generator.uniform(*_PAUSE_SECONDS)) < until:
            await asyncio.sleep(pause)
            key = generator.choice(_PAGES[page][1])
            waits.append(await visitor.slide(key, generator.choice(visitor.options(key)[:8])))
            if visitor.pictures < 3:
                errors.append("a page came without its pictures")
        errors += visitor.errors


async def _large_forests(address: str) -> None:
    """Fit large forests one after another, until cancelled."""
    for seed in range(1, 100):
        query = f"table=diamonds&model=forest&n_estimators=200&min_samples_leaf=1&seed={seed}"
        async with visiting(address, "ensemble", query) as visitor:
            await visitor.run()
            while "Go ahead" in visitor.widgets:
                await visitor.press("Go ahead")


async def _classroom(address: str, size: int, with_forest: bool) -> tuple[list[float], list[str]]:
    """Run this many visitors at once, and return their waits and their errors."""
    waits = list[float]()
    errors = list[str]()
    forest_task = asyncio.create_task(_large_forests(address) if with_forest else asyncio.sleep(0))
    outcomes = await asyncio.gather(
        *(_pupil(address, n, waits, errors) for n in range(size)), return_exceptions=True
    )
    forest_task.cancel()
    with suppress(asyncio.CancelledError):
        await forest_task
    return waits, errors + [repr(outcome) for outcome in outcomes if outcome]


def process_tree(process_id: int) -> list[int]:
    """Return the ids of a process and of all that it has started, on Linux."""
    lists = Path(f"/proc/{process_id}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return [process_id, *(below for child in children for below in process_tree(child))]


def report(classes: Sequence[Class] = _CLASSES) -> None:
    """Print the waits and the peak memory for each size of class."""
    print_row(
        "Visitors",
        "Servers",
        "Updates",
        "Median, s",
        "95%, s",
        "Longest, s",
        "Errors",
        "Peak MB",
        heading=True,
    )
    for size, with_forest, is_behind_nginx in classes:
        if is_behind_nginx and not find_nginx():
            print("<!-- Skipped: nginx is not installed. -->")
            continue
        with hosting(is_behind_nginx) as address:
            waits, errors = asyncio.run(_classroom(address, size, with_forest))
            peak = sum(megabytes("VmHWM", one) for one in process_tree(address.process_id))
        slow_wait = float(np.quantile(waits, 0.95))
        print_row(
            f"{size}, and one fitting large forests" if with_forest else size,
            2 if is_behind_nginx else 1,
            len(waits),
            f"{statistics.median(waits):.2f}",
            f"**{slow_wait:.2f}**",
            f"{max(waits):.1f}",
            len(errors),
            f"{peak:.0f}",
        )
        for error in list(dict.fromkeys(errors))[:3]:
            print(f"<!-- {' '.join(error.split())} -->")


async def _uploader(address: str, number: int, until: float, successes: list[bool]) -> None:
    """Visit repeatedly. Each visit uploads three new tables of about 1 MB, and moves a slider."""
    generator = np.random.default_rng(number)
    while time.monotonic() < until:
        async with visiting(address, "grow", "") as visitor:
            await visitor.run()
            for turn in range(3):
                frame = pd.DataFrame(generator.normal(size=(15_000, 10)).round(3)).add_prefix("x")
                content = frame.assign(y=frame.sum(axis=1) > 0).to_csv(index=False).encode()
                await visitor.upload(f"table{turn}.csv", content)
                await visitor.slide("setting:tree:max_depth", str(4 + turn))
                successes.append(not visitor.errors)
                await asyncio.sleep(8)


def report_uploads() -> None:
    """Print the server's memory over time while visitors keep uploading tables."""

    async def watch(address: driving.Address) -> None:
        until = time.monotonic() + 60 * UPLOAD_MINUTES
        successes = list[bool]()
        tasks = asyncio.gather(
            *(_uploader(address, n, until, successes) for n in range(_UPLOADERS))
        )
        readings = []
        for minute in range(3, UPLOAD_MINUTES + 1, 3):
            await asyncio.sleep(180)
            readings.append(
                (minute, len(successes), f"{megabytes('VmRSS', address.process_id):.0f}")
            )
        await tasks
        for at, (name, *values) in enumerate(
            zip(("Minute", "Uploads so far", "Resident MB"), *readings, strict=True)
        ):
            print_row(name, *values, heading=not at)
        print(
            f"\nRefused or failed: {successes.count(False)}. Peak: "
            f"{megabytes('VmHWM', address.process_id):.0f} MB."
        )

    with hosting() as address:
        asyncio.run(watch(address))
