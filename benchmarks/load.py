"""A class on one host: the real server on loopback, with its hosting defaults."""

import asyncio
import random
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd

from benchmarks import driving
from benchmarks.measuring import megabytes, print_row
from benchmarks.visitor import visiting
from engine import warmup
from explorer.state.sources import SAMPLES

SECONDS = 60
UPLOAD_MINUTES = 15
_ARRIVING_SECONDS = 10
_PAUSE_SECONDS = 2, 6
_TARGET_SECONDS, _TARGET_MB = 1.5, 1024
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


@contextmanager
def hosting(**settings: object) -> Iterator[driving.Address]:
    """With one visit behind it, as a host has by the time that a class arrives."""

    async def first_visit() -> None:
        for page in _PAGES:
            async with visiting(address, page, "") as visitor:
                await visitor.run()

    warmup.compile_all()
    env = {f"TREE_EXPLORER_{name.upper()}": str(value) for name, value in settings.items()}
    env["STREAMLIT_SERVER_ENABLE_XSRF_PROTECTION"] = "false"
    with driving.serving(driving.AS_A_HOST, env=env) as address:
        asyncio.run(first_visit())
        yield address


async def _pupil(address: str, number: int, waits: list[float], faults: list[str]) -> None:
    draw, until = random.Random(number), time.monotonic() + _ARRIVING_SECONDS + SECONDS
    pages = [page for page, (share, _) in _PAGES.items() for _ in range(share)]
    page, table = pages[number % len(pages)], list(SAMPLES)[number // 2 % len(SAMPLES)]
    await asyncio.sleep(draw.uniform(0, _ARRIVING_SECONDS))
    async with visiting(address, page, f"table={table}") as visitor:
        waits.append(await visitor.run())
        while time.monotonic() + (pause := draw.uniform(*_PAUSE_SECONDS)) < until:
            await asyncio.sleep(pause)
            key = draw.choice(_PAGES[page][1])
            waits.append(await visitor.slide(key, draw.choice(visitor.widgets[key].options[:8])))
            faults += ["a page came without its pictures"] * (visitor.pictures < 3)
        faults += visitor.faults


async def _large_forests(address: str) -> None:
    """One after another, for as long as the class lasts."""
    for seed in range(1, 100):
        query = f"table=diamonds&model=forest&n_estimators=200&min_samples_leaf=1&seed={seed}"
        async with visiting(address, "ensemble", query) as visitor:
            await visitor.run()
            while "Go ahead" in visitor.widgets:
                await visitor.press("Go ahead")


async def _class(address: str, size: int, with_forest: bool) -> tuple[list[float], list[str]]:
    waits, faults = list[float](), list[str]()
    heavy = asyncio.create_task(_large_forests(address) if with_forest else asyncio.sleep(0))
    ends = await asyncio.gather(
        *(_pupil(address, n, waits, faults) for n in range(size)), return_exceptions=True
    )
    heavy.cancel()
    with suppress(asyncio.CancelledError):
        await heavy
    return waits, faults + [repr(end) for end in ends if end]


def report(runs: tuple[tuple[int, bool], ...] = ((30, False), (30, True), (100, False))) -> None:
    print_row(
        "Visitors",
        "Updates",
        "Median, s",
        "95%, s",
        "Longest, s",
        "Errors",
        "Peak MB",
        "Target",
        heading=True,
    )
    for size, with_forest in runs:
        with hosting() as address:
            waits, faults = asyncio.run(_class(address, size, with_forest))
            peak = megabytes("VmHWM", address.process_id)
        slow = float(np.quantile(waits, 0.95))
        is_met = slow <= _TARGET_SECONDS and not faults and peak < _TARGET_MB
        print_row(
            f"{size}" + ", and one fitting large forests" * with_forest,
            len(waits),
            f"{statistics.median(waits):.2f}",
            f"**{slow:.2f}**",
            f"{max(waits):.1f}",
            len(faults),
            f"{peak:.0f}",
            "none" if size > 30 else "met" if is_met else "MISSED",
        )
        for fault in list(dict.fromkeys(faults))[:3]:
            print(f"<!-- {' '.join(fault.split())} -->")


async def _uploader(address: str, number: int, until: float, counts: list[bool]) -> None:
    """Each visit sends three new tables of about 1 MB, and moves a slider on each."""
    generator = np.random.default_rng(number)
    while time.monotonic() < until:
        async with visiting(address, "grow", "") as visitor:
            await visitor.run()
            for turn in range(3):
                frame = pd.DataFrame(generator.normal(size=(15_000, 10)).round(3)).add_prefix("x")
                content = frame.assign(y=frame.sum(axis=1) > 0).to_csv(index=False).encode()
                await visitor.upload(f"table{turn}.csv", content)
                await visitor.slide("setting:tree:max_depth", str(4 + turn))
                counts.append(not visitor.faults)
                await asyncio.sleep(8)


def report_uploads() -> None:
    async def watch(address: driving.Address) -> None:
        until, counts = time.monotonic() + 60 * UPLOAD_MINUTES, list[bool]()
        tasks = asyncio.gather(*(_uploader(address, n, until, counts) for n in range(_UPLOADERS)))
        readings = []
        for minute in range(3, UPLOAD_MINUTES + 1, 3):
            await asyncio.sleep(180)
            readings.append((minute, len(counts), f"{megabytes('VmRSS', address.process_id):.0f}"))
        await tasks
        for at, (name, *values) in enumerate(
            zip(("Minute", "Uploads so far", "Resident MB"), *readings, strict=True)
        ):
            print_row(name, *values, heading=not at)
        print(
            f"\nRefused or failed: {counts.count(False)}. Peak: "
            f"{megabytes('VmHWM', address.process_id):.0f} MB."
        )

    with hosting() as address:
        asyncio.run(watch(address))
