"""Stacking: a linear model learns how far to trust each of several unlike ones.

It learns only from predictions for rows that the members were not fitted to.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.linear_model import LinearRegression
from sklearn.utils import Bunch

from engine import progress
from engine.data.training import Training
from engine.errors import InputError
from engine.models.base import Estimator, as_shares, draw_seed
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.models.cross_validation import fold_numbers, validation_split
from engine.models.design import MAX_DENSE_CELLS, DesignEncoder
from engine.models.forest import RandomForestClassifier, RandomForestRegressor
from engine.models.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from engine.models.linear import (
    LinearRegressor,
    LogisticClassifier,
    SklearnModel,
    logistic_regression,
)
from engine.models.mars import MARSClassifier, MARSRegressor
from engine.models.settings import (
    Control,
    InstanceOf,
    IntegerRange,
    Proportion,
    menu,
    seed_setting,
    setting,
    threads_setting,
)
from engine.models.staged import StagedClassifier, StagedRegressor
from engine.native.arrays import Floats, Ints, frozen


@dataclass(frozen=True)
class MemberPreset:
    """A member that can be asked for by name."""

    title: str
    classifier: type[Estimator]
    regressor: type[Estimator]
    settings: dict[str, Any]


MEMBER_PRESETS = {
    "tree": MemberPreset(
        "Tree", CARTClassifier, CARTRegressor, {"max_depth": 4, "min_samples_leaf": 3}
    ),
    "linear": MemberPreset("Linear", LogisticClassifier, LinearRegressor, {}),
    "forest": MemberPreset(
        "Forest",
        RandomForestClassifier,
        RandomForestRegressor,
        {"n_estimators": 50, "min_samples_leaf": 3, "max_leaf_nodes": 1000},
    ),
    "boosting": MemberPreset(
        "Boosting", GradientBoostingClassifier, GradientBoostingRegressor, {"n_estimators": 50}
    ),
    "mars": MemberPreset("MARS", MARSClassifier, MARSRegressor, {}),
}
_USUAL = ("tree", "linear", "forest", "boosting")
_FOLDS = {5: "5 folds", 3: "3 folds", 10: "10 folds", 0.3: "A held-back 30%"}


class _Members:
    def admits(self, value: Any) -> bool:
        def is_member(one: Any) -> bool:
            if isinstance(one, str):
                return one in MEMBER_PRESETS
            is_pair = isinstance(one, tuple | list) and len(one) == 2
            return is_pair and isinstance(one[0], str) and isinstance(one[1], BaseEstimator)

        return isinstance(value, list | tuple) and all(map(is_member, value))

    def __str__(self) -> str:
        return f"a list of (name, estimator) pairs, or of the names {', '.join(map(repr, MEMBER_PRESETS))}"  # noqa: E501


class _Splitter:
    def admits(self, value: Any) -> bool:
        return isinstance(value, list) or (hasattr(value, "split") and not isinstance(value, str))

    def __str__(self) -> str:
        return "a splitter"


@dataclass(frozen=True, eq=False)
class SklearnAdapter:
    """Another library's model, given numbers in place of text and gaps."""

    design: DesignEncoder
    fitted: SklearnModel

    def outputs(self, features: Floats) -> Floats:
        """A block of rows at a time, since another library may misread a sparse matrix."""
        height = 1 + MAX_DENSE_CELLS // max(self.design.width, 1)
        blocks = (features[at : at + height] for at in range(0, len(features), height))
        return np.concatenate([self.fitted.outputs(self.design.matrix(own)) for own in blocks])


def _fitted(model: Any, training: Training) -> Any:
    if isinstance(model, Estimator):
        return clone(model).fit_prepared(model.class_weighted(training))
    design = DesignEncoder.of(training)
    return SklearnAdapter(
        design, SklearnModel.fitted(model, design.matrix(training.features), training)
    )


def _turns(training: Training, cv: Any, seed: int) -> list[tuple[Ints, Ints]]:
    """The rows that the members are fitted to, and those that they are then asked about."""
    if isinstance(cv, Real) and not isinstance(cv, Integral):
        return [validation_split(training, float(cv), seed)]
    is_one_split = isinstance(cv, list) and len(cv) == 1
    folds = fold_numbers(training, [cv[0], cv[0][::-1]] if is_one_split else cv, seed)
    tested = [0] if is_one_split else np.unique(folds).tolist()
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in tested]


def _joined(outputs: list[Floats]) -> Floats:
    """The meta-model's columns. Of two classes, the second's chance says it all."""
    return np.hstack([own[:, 1:] if own.shape[1] == 2 else own for own in outputs])


@dataclass(kw_only=True, eq=False, repr=False)
class Stacking(Estimator):
    """After fitting, `unseen_outputs_` are the members' predictions for the `unseen_rows_`."""

    estimators: Any = setting(
        _USUAL,
        "Members",
        "The models whose predictions are joined. Unlike ones add most.",
        _Members(),
        control=Control(
            tuple(MEMBER_PRESETS),
            _USUAL,
            names={name: stock.title for name, stock in MEMBER_PRESETS.items()},
            several=True,
            prominent=True,
        ),
        positional=True,
    )
    final_estimator: Any = setting(
        None,
        "Meta-model",
        "None is logistic regression, or least squares with no negative weight.",
        InstanceOf(BaseEstimator, "a scikit-learn estimator"),
        None,
        positional=True,
    )
    cv: Any = setting(
        None,
        "Meta-model learns from",
        "Folds (5 for None) give every row a prediction by members that did not see it. A share, "
        "or a list of one split, keeps back one part, and the members are fitted to the rest.",
        IntegerRange(2),
        Proportion("rows"),
        _Splitter(),
        None,
        control=menu(_FOLDS, prominent=True),
    )
    n_jobs: int | None = threads_setting()
    random_state: Any = seed_setting("Seeds the folds, and the members that are given by name.")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep)
        for name, model in self._pairs() if deep else ():
            params |= {name: model} | {f"{name}__{k}": v for k, v in model.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        self.estimators = params.pop("estimators", self.estimators)
        if swapped := {name: params.pop(name) for name, _ in self._pairs() if name in params}:
            self.estimators = [
                one if isinstance(one, str) else (one[0], swapped.get(one[0], one[1]))
                for one in self.estimators
            ]
        return super().set_params(**params)

    def _pairs(self) -> list[Any]:
        given = self.estimators if _Members().admits(self.estimators) else ()
        return [one for one in given if not isinstance(one, str)]

    @property
    def member_count(self) -> int:
        return len(self.members_)

    @property
    def named_estimators_(self) -> Bunch:
        found = self.members_.items()
        return Bunch(
            **{n: m.fitted.model if isinstance(m, SklearnAdapter) else m for n, m in found}
        )

    @property
    def estimators_(self) -> list[Any]:
        return list(self.named_estimators_.values())

    @property
    def final_estimator_(self) -> Any:
        return self._metas[-1].model

    def member_outputs(self, features: Floats) -> list[Floats]:
        return [member.outputs(features) for member in self.members_.values()]

    def outputs(self, features: Floats) -> Floats:
        return self._metas[-1].outputs(_joined(self.member_outputs(features)))

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        """Of the stacks of the first member, the first two, and so on."""
        outputs = self.member_outputs(features)
        return (meta.outputs(_joined(outputs[:count])) for count, meta in enumerate(self._metas, 1))

    def member_weights(self, count: int | None = None) -> Floats:
        """A linear meta-model's weight on each of the first `count` members.

        With three or more classes, the mean weight of a member's chance of a class on that class.
        """
        meta = self._metas[(count or self.member_count) - 1]
        slopes = np.atleast_2d(getattr(meta.model, "coef_", np.zeros(count or self.member_count)))
        if meta.classes <= 2 or not slopes.any():
            return slopes[0]
        seen = meta.model.classes_[-len(slopes) :]
        return slopes.reshape(len(slopes), -1, meta.classes)[np.arange(len(seen)), :, seen].mean(0)

    def _templates(self, seed: int) -> dict[str, Any]:
        templates = {}
        for one in self.estimators:
            name, model = (
                (one, self._stocked(MEMBER_PRESETS[one], seed)) if isinstance(one, str) else one
            )
            if name in templates:
                raise InputError(f"Two members are named “{name}”. Give each its own name.")
            if is_classifier(model) != is_classifier(self):
                task = "classifier" if is_classifier(self) else "regressor"
                raise InputError(f"The member “{name}” must be a {task}.")
            templates[name] = model
        if not templates:
            raise InputError("A stack needs at least one member.")
        return templates

    def _stocked(self, stock: MemberPreset, seed: int) -> Estimator:
        model = (stock.classifier if is_classifier(self) else stock.regressor)(**stock.settings)
        shared = {"random_state": seed, "n_jobs": self.n_jobs}
        return model.set_params(**{k: v for k, v in shared.items() if k in model.get_params()})

    def _fit(self, training: Training, settings: dict[str, Any]) -> None:
        seed, cv = draw_seed(self.random_state or 0), 5 if self.cv is None else self.cv
        templates = self._templates(seed)
        turns = _turns(training, cv, seed)
        is_held_back = len(turns) == 1
        fits = len(turns) + (not is_held_back)

        def fit_all(turn: int, part: Training) -> dict[str, Any]:
            fitted = {}
            for at, (name, model) in enumerate(templates.items()):
                with progress.part(turn * len(templates) + at, fits * len(templates)):
                    fitted[name] = _fitted(model, part)
            return fitted

        unseen = np.zeros((len(templates), len(training.target), training.outputs))
        for turn, (fitted_to, tested) in enumerate(turns):
            members = fit_all(turn, training.only(fitted_to))
            features = frozen(training.features[tested])
            unseen[:, tested] = [member.outputs(features) for member in members.values()]
        self.members_ = members if is_held_back else fit_all(len(turns), training)
        rows = np.sort(np.concatenate([tested for _, tested in turns]))
        self.unseen_rows_ = rows if training.places is None else training.places[rows]
        self.unseen_outputs_ = unseen[:, rows]
        meta = self.final_estimator
        if meta is None:
            meta = logistic_regression() if is_classifier(self) else LinearRegression(positive=True)
        self._metas = [
            SklearnModel.fitted(
                meta, _joined(list(self.unseen_outputs_[:count])), training.only(rows)
            )
            for count in range(1, len(templates) + 1)
        ]

    def size(self) -> int:
        own = (member for member in self.members_.values() if isinstance(member, Estimator))
        return sum(member.size() for member in own) + self.member_count + 1

    def _importances(self) -> Floats:
        """The mean of those members' that are our own."""
        own = (member for member in self.members_.values() if isinstance(member, Estimator))
        shares = (as_shares(member.feature_importances_ * 1.0) for member in own)
        return as_shares(sum(shares, np.zeros(self.n_features_in_)))


@dataclass(kw_only=True, eq=False, repr=False)
class StackingClassifier(StagedClassifier, Stacking):
    """Logistic regression on the members' chances."""


@dataclass(kw_only=True, eq=False, repr=False)
class StackingRegressor(StagedRegressor, Stacking):
    """Least squares on the members' predictions."""
