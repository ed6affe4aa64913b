"""Measuring a host's peak memory while one visitor takes a costly upload through the pages.

`python -m benchmarks.memory --help` lists the options for a longer or a narrower run.
"""

import argparse
import asyncio
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlencode

from benchmarks import driving, load
from benchmarks.measuring import megabytes, print_row
from benchmarks.visitor import Visitor, visiting
from benchmarks.worst_uploads import UPLOADS
from engine.models.registry import FAMILIES

Link = dict[str, object]


_NAME = "upload"
_DEEP: Link = {"max_depth": "none", "min_samples_leaf": 1, "min_samples_split": 2}
_BOOSTED: Link = {"n_estimators": 200, "max_depth": 8}
_LARGEST: dict[str, Link] = {
    "cart": _DEEP | {"missing": "spread"},
    "id3": {"max_depth": "none", "max_bins": 30},
    "c45": {"max_depth": "none", "min_samples_leaf": 1},
    "chaid": _DEEP | {"alpha_merge": 1, "alpha_split": 1, "max_bins": 30},
    "mars": {"max_degree": 3, "max_terms": 61, "thresh": 0},
    "forest": _DEEP | {"n_estimators": 200},
    "extra": _DEEP | {"n_estimators": 200},
    "bagging": _DEEP | {"n_estimators": 200},
    "adaboost": _BOOSTED,
    "gradient": _BOOSTED,
    "xgb": _BOOSTED | {"min_child_weight": 0},
    "lgbm": _BOOSTED | {"num_leaves": 128, "min_child_samples": 1},
    "stacking": {"estimators": "tree,linear,forest,boosting,mars", "cv": 10},
    "linear": {},
}
_PAGES = {"tree": ("grow", "prune"), "ensemble": ("ensemble",), "baseline": ()}
_SWITCHES = re.compile(r"way$|\w+:tab$")
_SECOND_SWITCHES = re.compile(r"\w+:view:")
# A page would otherwise open on the view of the last visit.
_FIRST_VIEWS = {"prune": "cross-validation", "apply": "segments", "compare": "models"}
# These views take nothing from the upload.
_SKIPPED = ("Ranking search results", "Speed", "Settings", "A model that you saved")
_START_BUTTONS = re.compile(r"Go ahead|Write and check|Compare \d|Score \d|Search$")


def _visits() -> Iterator[tuple[str, str, Link]]:
    """Yield each visit's name, page and link: every page with every model that it offers."""
    yield "data", "data", {}
    for name, settings in _LARGEST.items():
        for page in (*_PAGES[FAMILIES[name].role], "apply", "compare"):
            yield f"{page} {name}", page, {"model": name, **settings}
    # A small model is fitted in time, so that the views behind it are reached.
    small: Link = {"model": "lgbm", "n_estimators": 2}
    yield from ((f"{page} small", page, small) for page in ("ensemble", "apply"))
    yield from ((f"{page} usual", page, {}) for page in ("grow", "prune", "apply", "compare"))
    linear: Link = {"model": "xgb", "booster": "gblinear", "n_estimators": 200}
    yield "ensemble gblinear", "ensemble", linear
    yield "libraries", "xgboost-vs-lightgbm", {"max_leaves": 64, "num_leaves": 64}


class Tour:
    """Takes one visitor through the views, and records the server's peak memory on each."""

    def __init__(self, visitor: Visitor, process_id: int, content: bytes) -> None:
        self._visitor = visitor
        self._process_id = process_id
        self._content = content
        self.views: list[tuple[float, str, str]] = []

    async def visit(self, name: str, page: str, link: Link) -> None:
        """Open a page by its link, and then each of its views."""
        visitor = self._visitor
        link = link | ({"view": _FIRST_VIEWS[page]} if page in _FIRST_VIEWS else {})
        await visitor.follow(page, urlencode({"file": _NAME, "target": "y", **link}))
        if "compared" in visitor.widgets and name == "compare usual":
            await visitor.slide("compared", *visitor.options("compared"))
        if await self._finish(name) and page in ("apply", "prune"):
            return  # every view needs the fit that was refused
        await self._open_each(name, _SECOND_SWITCHES)
        await self._open_each(name, _SWITCHES)

    async def _open_each(self, name: str, switches: re.Pattern[str]) -> None:
        """Choose each further option of the switches whose keys match, and each view under it."""
        visitor = self._visitor
        for key in list(filter(switches.match, visitor.widgets)):
            for view in visitor.options(key)[1:]:
                if key in visitor.widgets and view not in _SKIPPED:
                    await visitor.slide(key, view)
                    await self._finish(f"{name}, {view}")
                    if switches is _SWITCHES:
                        await self._open_each(name, _SECOND_SWITCHES)

    async def _finish(self, place: str) -> str:
        """Start any work that waits for a file or a button, then open each tab and download."""
        visitor = self._visitor
        for key in [key for key in visitor.widgets if key.startswith("new rows:")]:
            await visitor.upload("new rows", self._content, key)
        await self._start_work()
        notice = self.record(place)
        for label in list(visitor.downloads):
            await visitor.download(label)
            self.record(f"{place}, {label}")
        for key, labels in list(visitor.tabs.items()):
            for label in labels[1:]:
                await visitor.open_tab(key, label)
                await self._start_work()
                self.record(f"{place}, {label}")
        return notice

    async def _start_work(self) -> None:
        for label in list(filter(_START_BUTTONS.match, self._visitor.widgets))[:1]:
            self._visitor.errors.clear()
            await self._visitor.press(label)

    def record(self, place: str) -> str:
        """Record the peak since the last view, and return this view's notice."""
        peak = megabytes("VmHWM", self._process_id)
        notice = " ".join(self._visitor.errors)
        Path(f"/proc/{self._process_id}/clear_refs").write_text("5")  # resets the peak
        self._visitor.errors.clear()
        self.views.append((peak, place, notice := re.sub("<[^>]*>", "", notice)))
        print(f"{peak:6.0f} MB  {place}  {notice}", file=sys.stderr, flush=True)
        return notice


async def _take_tour(address: driving.Address, content: bytes, pattern: str) -> Tour:
    """Upload the content, and make the visits whose names match the pattern."""
    async with visiting(address, "data", "") as visitor:
        tour = Tour(visitor, address.process_id, content)
        await visitor.run()
        await visitor.upload(_NAME, content)
        tour.record("opening")
        for name, page, link in _visits():
            if re.search(pattern, name):
                await tour.visit(name, page, link)
    return tour


def report(names: Sequence[str] = tuple(UPLOADS), visits: str = "", seconds: int = 0) -> None:
    """Print the peak memory for each upload. `visits` and `seconds` override each one's own."""
    headings = "Views", "Refused for memory", "Stopped for memory", "Stopped for time"
    print_row("Upload", "MB", *headings, "Peak MB", "Where", heading=True)
    for name in names:
        content = (upload := UPLOADS[name]).make()
        with load.hosting(fit_seconds=seconds or upload.seconds) as address:
            views = asyncio.run(_take_tour(address, content, visits or upload.visits)).views
        counts = (
            sum(words in notice for *_, notice in views)
            for words in ("would need about", "running out of memory", "stops work after")
        )
        peak, place, _ = max(views)

        size = f"{len(content) / 2**20:.1f}"
        print_row(name, size, len(views), *counts, f"**{peak:.0f}**", place)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory")
    parser.add_argument("--uploads", choices=UPLOADS, nargs="+", default=tuple(UPLOADS))
    parser.add_argument("--visits", default="", help="a pattern such as 'apply xgb'; . for all")
    parser.add_argument("--seconds", type=int, default=0, help="the host's FIT_SECONDS")
    options = parser.parse_args()
    report(options.uploads, options.visits, options.seconds)
