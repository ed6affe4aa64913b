"""A fit gives the same model whichever of its calls to the workers is the one that loses one."""

from contextlib import nullcontext

import pytest
from sklearn.base import clone

import engine
from engine import InputError, LGBMStyleClassifier, LGBMStyleRegressor, XGBStyleRegressor
from engine.distributed import sources
from engine.distributed.array_store import ArrayStore
from engine.distributed.pool import WorkerLostError
from engine.distributed.worker import Worker
from tests.helpers import assert_same_ensemble, drifting_table


class LosingPool:
    """Loses a worker during the given calls, and then shares the partitions in another way."""

    def __init__(self, losing_calls):
        self.losing_calls, self.calls, self.starts = losing_calls, 0, 0

    def open(self, read, pieces, n_jobs):
        self.partitions = [list(read(piece)) for piece in pieces]
        self.restart()
        return nullcontext(self)

    def restart(self):
        self.starts += 1
        self.workers = [Worker(ArrayStore(), 1) for _ in range(1 + self.starts % 2)]
        for number, batches in enumerate(self.partitions):
            self.workers[number % len(self.workers)].add_partition(number, batches)

    def call(self, method, *arguments):
        self.calls += 1
        results = [method(worker, *arguments) for worker in self.workers]
        if self.calls in self.losing_calls:
            self.workers = None
            raise WorkerLostError
        return results


@pytest.fixture
def fit_losing(tmp_path, monkeypatch):
    """Return a function that fits a model with a `LosingPool`, and returns both."""
    tables = {}

    def fit(model, classes, losing_calls):
        if not tables:
            for start in (0, 400, 800):
                drifting_table(classes, 1200)[start:][:400].to_parquet(
                    tmp_path / f"{start}.parquet"
                )
            tables["rows"] = engine.scan_table(tmp_path)
        monkeypatch.setattr(sources, "local_pool", (pool := LosingPool(losing_calls)).open)
        return clone(model).fit(tables["rows"], "y", "w"), pool

    return fit


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (XGBStyleRegressor(n_estimators=3, max_depth=3, gamma=30, subsample=0.7), 0),
        (LGBMStyleClassifier(n_estimators=2, num_leaves=3, class_weight="balanced"), 3),
        (
            LGBMStyleRegressor(n_estimators=3, num_leaves=4, learning_rate=1, boosting_type="goss"),
            0,
        ),
    ],
)
def test_a_loss_at_any_call_and_another_while_recovering_change_no_bit(model, classes, fit_losing):
    whole, pool = fit_losing(model, classes, ())
    assert pool.calls > 12
    for call in range(1, pool.calls + 1):
        resumed, losing = fit_losing(model, classes, (call, call + 2) if call % 3 == 0 else (call,))
        assert losing.starts > 1
        assert_same_ensemble(resumed, whole)


def test_only_the_interrupted_round_is_repeated(fit_losing):
    model = XGBStyleRegressor(n_estimators=20, max_depth=2)
    calls = fit_losing(model, 0, ())[1].calls
    assert calls < fit_losing(model, 0, (calls - 3,))[1].calls <= calls + 6


def test_a_step_that_always_loses_a_worker_ends_the_fit(fit_losing):
    with pytest.raises(InputError, match="lost again and again"):
        fit_losing(XGBStyleRegressor(n_estimators=3), 0, range(8, 1000))
