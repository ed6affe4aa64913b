"""What gradient boosting's methods share, and what the XGBoost and LightGBM styles do."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from engine.boosting.ensemble import Ensemble
from engine.boosting.loop import boost
from engine.boosting.losses import LOGISTIC, SQUARED_ERROR, Loss, predictions
from engine.data.binning import EDGE_SAMPLE_ROWS, MAX_BINS, learn_binning
from engine.data.training import Training
from engine.errors import InputError
from engine.grow.histogram import HistogramSettings
from engine.grow.sapling import UNLIMITED
from engine.models.base import draw_seed
from engine.models.settings import Control, Number, Whole, seed_setting, setting, threads_setting
from engine.models.staged import Staged, count_setting
from engine.native.arrays import Floats

PENALTIES = (0.0, 0.1, 0.5, 1.0, 2.0, 5.0, 10.0, 50.0, 100.0, 1000.0)
LEAF_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24, 31, 48, 64, 128)


def learning_rate_setting(default: float, start: float = 0.1) -> Any:
    stops = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
    help = "The share of each tree's step that is taken."
    control = Control(stops, start, prominent=True)
    return setting(default, "Learning rate", help, Number(above=True), control=control)


def depth_setting(default: int, no_limit: int) -> Any:
    help = f"The most questions that one tree asks about a row; {no_limit} for no limit."
    control = Control(tuple(range(1, 9)), 3, prominent=True)
    return setting(default, "Depth", help, Whole(no_limit), control=control)


def l2_setting(default: float) -> Any:
    help = "Added to each leaf's hessian, which shrinks the steps of small leaves most."
    return setting(default, "L2 penalty", help, Number(), control=Control(PENALTIES, default))


def least_gain_setting() -> Any:
    help = "A split must gain more than this."
    return setting(0.0, "Least gain", help, Number(), control=Control(PENALTIES, 0.0))


def bins_setting(default: int) -> Any:
    help = "Each column is cut into at most this many bins, and splits fall only between them."
    control = Control((2, 4, 8, 16, 32, 64, 128, default), default)
    return setting(default, "Bins", help, Whole(2, MAX_BINS), control=control)


def limit(value: int) -> int:
    """Both libraries write "no limit" as zero or less."""
    return int(min(value, UNLIMITED)) if value > 0 else UNLIMITED


@dataclass(kw_only=True, eq=False, repr=False)
class Additive(Staged):
    """After fitting, `ensemble_` holds the starting scores and each round's trees."""

    learning_rate: float = learning_rate_setting(0.1)
    n_estimators: int = count_setting(
        100,
        "Rounds",
        "How many trees are added up; with three or more classes, that many for each class.",
        most=500,
    )

    if TYPE_CHECKING:
        ensemble_: Ensemble = field(init=False)

    @property
    def member_count(self) -> int:
        return len(self.ensemble_.rounds)

    def outputs(self, features: Floats) -> Floats:
        return predictions(self.ensemble_.loss, self.ensemble_.scores(features))

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        for scores in islice(self.ensemble_.staged_scores(features), 1, None):
            yield predictions(self.ensemble_.loss, scores)

    def _number_loss(self) -> Loss:
        return Loss(SQUARED_ERROR)

    def _softmax(self, classes: int) -> Loss:
        raise NotImplementedError

    def _loss(self, training: Training) -> Loss:
        if training.classes is None:
            return self._number_loss()
        if (classes := len(training.classes)) < 2:
            raise InputError("The target has only one class. Boosting needs at least two.")
        return Loss(LOGISTIC) if classes == 2 else self._softmax(classes)


@dataclass(kw_only=True, eq=False, repr=False)
class Boosted(Additive):
    """On histograms. A style only translates its settings."""

    reg_alpha: float = setting(
        0.0,
        "L1 penalty",
        "Taken off the size of each leaf's gradient, so that weak steps become zero.",
        Number(),
        control=Control(PENALTIES, 0.0),
    )
    n_jobs: int | None = threads_setting()
    random_state: Any = seed_setting(
        f"Seeds the sample of {EDGE_SAMPLE_ROWS:,} rows that sets the bins of a larger table."
    )

    def _growth(self, settings: dict[str, Any]) -> HistogramSettings:
        raise NotImplementedError

    def _grow(self, training: Training, settings: dict[str, Any], afresh: bool) -> None:
        # As in both libraries, leaving the seed out still gives the same model every time.
        seed = draw_seed(self.random_state or 0)
        self.ensemble_ = boost(
            training.features,
            training.target,
            training.weights,
            loss=self._loss(training),
            binning=learn_binning(training.features, training.schema, settings["max_bin"], seed),
            settings=self._growth(settings),
            rounds=self.n_estimators,
            n_jobs=self.n_jobs,
            earlier=None if afresh else self.ensemble_.first(self.n_estimators),
        )

    def _splits_and_gains(self) -> tuple[NDArray[np.int64], Floats]:
        """By column, over all the trees."""
        columns = self.n_features_in_
        trees = [tree for trees in self.ensemble_.rounds for tree in trees]
        used = np.concatenate([tree.split_column(tree.split_order) for tree in trees])
        gains = np.sum([tree.gain_by_column(columns) for tree in trees], axis=0)
        return np.bincount(used, minlength=columns), gains
