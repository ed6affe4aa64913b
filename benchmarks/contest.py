"""Entrants that take turns at the same work, each in a process of its own."""

import pickle
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks.measuring import new_process, print_row, timed
from benchmarks.tables import Data

REPEATS, _LEAST_SECONDS = 3, 4.0
_WARMING_ROWS = 3000
_CLOSE_LOSS = 1.01

Entrant = tuple[str, dict[str, Any]]  # a class, and its settings


class Result(NamedTuple):
    seconds: float
    megabytes: float
    loss: float


@contextmanager
def saved(data: Data) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "table").write_bytes(pickle.dumps(data))
        yield path


@cache
def parts(path: Path) -> tuple[Data, Data]:
    """The training rows, and the held-out ones."""
    X, y = pickle.loads(path.read_bytes())
    rows = len(y) * 4 // 5
    return (X[:rows], y[:rows]), (X[rows:], y[rows:])


def built(entrant: Entrant) -> Any:
    module, name = entrant[0].rsplit(".", 1)
    return getattr(import_module(module), name)(**entrant[1])


def fit(path: Path, entrant: Entrant) -> Result:
    warnings.simplefilter("ignore")
    (X, y), (new_X, new_y) = parts(path)
    few = entrant[0], entrant[1] | ({"n_estimators": 2} if "n_estimators" in entrant[1] else {})
    built(few).fit(X[:_WARMING_ROWS], y[:_WARMING_ROWS])  # loads compiled code and starts threads
    model = built(entrant)
    seconds, megabytes = timed(lambda: model.fit(X, y))
    if y.dtype.kind == "f":
        loss = root_mean_squared_error(new_y, model.predict(new_X))
    elif "n_estimators" in entrant[1]:
        loss = log_loss(new_y, model.predict_proba(new_X))
    else:
        loss = np.mean(model.predict(new_X) != new_y)
    return Result(seconds, megabytes, loss)


def contest(
    path: Path, entrants: Sequence[Entrant], work: Callable[[Path, Entrant], Result] = fit
) -> list[Result]:
    """The best time, since a shared machine only ever adds; the first memory; the mean loss."""
    with ExitStack() as stack:
        seats, turns = [(stack.enter_context(new_process()), own) for own in entrants], list[Any]()
        while len(turns) < REPEATS or _seconds_in(turns) < _LEAST_SECONDS:
            turns.append(
                [own.submit(work, path, _seeded(one, len(turns))).result() for own, one in seats]
            )
    return [
        Result(min(seconds), megabytes[0], float(np.mean(losses)))
        for seconds, megabytes, losses in (
            zip(*own, strict=True) for own in zip(*turns, strict=True)
        )
    ]


def _seeded(entrant: Entrant, turn: int) -> Entrant:
    """A forest's loss moves by several percent with its seed."""
    name, settings = entrant
    return name, settings | ({"random_state": turn} if "random_state" in settings else {})


def _seconds_in(turns: list[list[Result]]) -> float:
    return sum(result.seconds for turn in turns for result in turn)


def print_headings() -> None:
    headings = "Work", "Peer", "Seconds", "Speed", "Target", "Held-out loss", "Peak MB"
    print_row(*headings, heading=True)


def print_result(
    work: str,
    target: float | None,
    entrants: Sequence[Entrant],
    results: Sequence[Result],
    is_lean: bool = False,
) -> None:
    """The first entrant against the fastest of the others. If `is_lean`, in no more memory."""
    own, (peer, (name, _)) = (
        results[0],
        min(zip(results[1:], entrants[1:], strict=True), key=lambda pair: pair[0].seconds),
    )
    ratio = peer.seconds / own.seconds
    misses = {
        "": ratio < (target or 0),
        " in loss": own.loss > _CLOSE_LOSS * peer.loss,
        " in memory": is_lean and own.megabytes > peer.megabytes,
    }
    verdict = next((f"MISSED{what}" for what, is_missed in misses.items() if is_missed), "met")
    print_row(
        work,
        name.split(".")[-2 if name.startswith("benchmarks") else 0],
        f"{own.seconds:.2f} / {peer.seconds:.2f}",
        f"**{ratio:.{2 if abs(ratio - (target or 0)) < 0.1 else 1}f}×**",
        f"{target}×, {verdict}" if target else "none",
        f"{own.loss:.4g} / {peer.loss:.4g}",
        f"{own.megabytes:.0f} / {peer.megabytes:.0f}",
    )
