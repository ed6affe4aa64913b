"""Timing several models at the same work. They take turns, each in a process of its own."""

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

REPEATS = 3
_LEAST_SECONDS = 4.0
_WARM_UP_ROWS = 3000
_LOSS_MARGIN = 1.01
# A peer that takes this many times as long as another is run only once.
_FAR_SLOWER = 2.5


ModelConfig = tuple[str, dict[str, Any]]  # a class's dotted name, and its settings


class Measurement(NamedTuple):
    """Holds the time, the peak memory and the held-out loss of one piece of work."""

    seconds: float
    megabytes: float
    loss: float


@contextmanager
def saved_to_disk(data: Data) -> Iterator[Path]:
    """Write a table to a temporary file, from which each process loads it."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "table").write_bytes(pickle.dumps(data))
        yield path


@cache
def train_and_test(path: Path) -> tuple[Data, Data]:
    """Load a saved table, and return its training rows and its held-out rows."""
    X, y = pickle.loads(path.read_bytes())
    rows = len(y) * 4 // 5
    return (X[:rows], y[:rows]), (X[rows:], y[rows:])


def build_model(config: ModelConfig) -> Any:
    """Import a model's class, and build it with its settings."""
    module, name = config[0].rsplit(".", 1)
    return getattr(import_module(module), name)(**config[1])


def fit(path: Path, config: ModelConfig) -> Measurement:
    """Measure one fit. The loss is RMSE, log loss for an ensemble, or else the error rate."""
    warnings.simplefilter("ignore")
    (X, y), (new_X, new_y) = train_and_test(path)
    warm_up = config[0], config[1] | ({"n_estimators": 2} if "n_estimators" in config[1] else {})
    # A small fit first loads the compiled code and starts the threads.
    build_model(warm_up).fit(X[:_WARM_UP_ROWS], y[:_WARM_UP_ROWS])
    model = build_model(config)
    seconds, megabytes = timed(lambda: model.fit(X, y))
    if y.dtype.kind == "f":
        loss = root_mean_squared_error(new_y, model.predict(new_X))
    elif "n_estimators" in config[1]:
        loss = log_loss(new_y, model.predict_proba(new_X))
    else:
        loss = np.mean(model.predict(new_X) != new_y)
    return Measurement(seconds, megabytes, loss)


def measure_in_turns(
    path: Path,
    configs: Sequence[ModelConfig],
    work: Callable[[Path, ModelConfig], Measurement] = fit,
) -> list[Measurement]:
    """Repeat the work for each model in turn, and return one measurement for each.

    It has the best time, since other load on a machine only ever adds to it. The memory is that of
    the first repeat, and the loss is the mean.
    """
    with ExitStack() as stack:
        workers = [(stack.enter_context(new_process()), config) for config in configs]
        runs: list[list[Measurement]] = [[] for _ in configs]  # by model
        while (repeat := len(runs[0])) < REPEATS or _seconds_in(runs) < _LEAST_SECONDS:
            fastest_peer = min((own[0].seconds for own in runs[1:] if own), default=np.inf)
            for own, (pool, config) in zip(runs, workers, strict=True):
                if not own or own is runs[0] or own[0].seconds < _FAR_SLOWER * fastest_peer:
                    own.append(pool.submit(work, path, _seeded(config, repeat)).result())
    return [
        Measurement(min(seconds), megabytes[0], float(np.mean(losses)))
        for seconds, megabytes, losses in (zip(*own, strict=True) for own in runs)
    ]


def _seeded(config: ModelConfig, repeat: int) -> ModelConfig:
    """Use another seed in each repeat, since a forest's loss moves by several percent with it."""
    name, settings = config
    return name, settings | ({"random_state": repeat} if "random_state" in settings else {})


def _seconds_in(runs: list[list[Measurement]]) -> float:
    return sum(result.seconds for own in runs for result in own)


def print_headings() -> None:
    headings = (
        "Work",
        "Peer",
        "Seconds",
        "Speed",
        "Held-out loss",
        "Peak MB",
        "Other peers, s (loss)",
    )
    print_row(*headings, heading=True)


def _peer_name(config: ModelConfig) -> str:
    """Return the library's name, or that of the wrapper if it has one here."""
    first, *_, last = config[0].split(".")
    return last.lower().replace("_", " ") if first == "benchmarks" else first


def print_result(work: str, configs: Sequence[ModelConfig], results: Sequence[Measurement]) -> None:
    """Print a row that compares the first model with the fastest peer of about as low a loss."""
    own, peers = results[0], list(zip(results[1:], map(_peer_name, configs[1:]), strict=True))
    peer, name = min(
        peers, key=lambda pair: (pair[0].loss > own.loss * _LOSS_MARGIN, pair[0].seconds)
    )
    others = (
        f"{label} {other.seconds:.2f} ({other.loss:.4g})" for other, label in peers if label != name
    )
    print_row(
        work,
        name,
        f"{own.seconds:.2f} / {peer.seconds:.2f}",
        f"**{peer.seconds / own.seconds:.2f}×**",
        f"{own.loss:.4g} / {peer.loss:.4g}",
        f"{own.megabytes:.0f} / {peer.megabytes:.0f}",
        ", ".join(others),
    )
