"""Stacking: a meta-model learns how to combine the predictions of several different models.

The meta-model is fitted only to predictions for rows that the members were not fitted to, so that
it does not favour a member for having memorised the training rows.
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
from engine.models.base import Estimator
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
    draw_seed,
    menu,
    seed_setting,
    setting,
    threads_setting,
)
from engine.models.staged import StagedClassifier, StagedRegressor
from engine.native.arrays import Floats, Ints, as_shares, frozen


@dataclass(frozen=True)
class MemberPreset:
    """A member that `estimators` can give by name, such as "forest"."""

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
_DEFAULT_MEMBERS = ("tree", "linear", "forest", "boosting")
_FOLDS = {5: "5 folds", 3: "3 folds", 10: "10 folds", 0.3: "A held-back 30%"}


class _MemberList:
    """The constraint on `estimators`: a list of presets' names and (name, estimator) pairs."""

    def admits(self, value: Any) -> bool:
        def is_member(one: Any) -> bool:
            if isinstance(one, str):
                return one in MEMBER_PRESETS
            is_pair = isinstance(one, tuple | list) and len(one) == 2
            return is_pair and isinstance(one[0], str) and isinstance(one[1], BaseEstimator)

        return isinstance(value, list | tuple) and all(map(is_member, value))

    def __str__(self) -> str:
        names = ", ".join(map(repr, MEMBER_PRESETS))
        return f"a list of (name, estimator) pairs, or of the names {names}"


class _CVSplitter:
    """The constraint that admits a scikit-learn splitter, or a list of splits, as `cv`."""

    def admits(self, value: Any) -> bool:
        return isinstance(value, list) or (hasattr(value, "split") and not isinstance(value, str))

    def __str__(self) -> str:
        return "a splitter"


@dataclass(frozen=True, eq=False)
class SklearnAdapter:
    """A scikit-learn member of a stack, which is given numbers for text and missing values."""

    design: DesignEncoder
    fitted: SklearnModel

    def outputs(self, features: Floats) -> Floats:
        """Predict for encoded rows, in dense blocks since a model may misread a sparse matrix."""
        height = 1 + MAX_DENSE_CELLS // max(self.design.width, 1)
        blocks = (features[at : at + height] for at in range(0, len(features), height))
        return np.concatenate([self.fitted.outputs(self.design.matrix(rows)) for rows in blocks])


def _fit_member(model: BaseEstimator, training: Training) -> Estimator | SklearnAdapter:
    """Fit a clone of one member to the rows."""
    if isinstance(model, Estimator):
        return clone(model).fit_prepared(model.class_weighted(training))
    design = DesignEncoder.of(training)
    return SklearnAdapter(
        design, SklearnModel.fitted(model, design.matrix(training.features), training)
    )


def _cv_splits(training: Training, cv: Any, seed: int) -> list[tuple[Ints, Ints]]:
    """List the splits: the rows that the members are fitted to, and those that they predict."""
    if isinstance(cv, Real) and not isinstance(cv, Integral):
        return [validation_split(training, float(cv), seed)]
    is_one_split = isinstance(cv, list) and len(cv) == 1
    folds = fold_numbers(training, [cv[0], cv[0][::-1]] if is_one_split else cv, seed)
    tested = [0] if is_one_split else np.unique(folds).tolist()
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in tested]


def _meta_features(outputs: list[Floats]) -> Floats:
    """Join the members' outputs into the meta-model's columns.

    With two classes, only the second one's probability is used, since it determines the first.
    """
    return np.hstack([part[:, 1:] if part.shape[1] == 2 else part for part in outputs])


@dataclass(kw_only=True, eq=False, repr=False)
class Stacking(Estimator):
    """What the stacking classifier and regressor share.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members.
    named_estimators_ : Bunch
        The fitted members by name.
    members_ : dict
        The fitted members by name, with each scikit-learn model inside the adapter that encodes
        its inputs.
    final_estimator_ : estimator
        The fitted meta-model.
    unseen_rows_ : ndarray of shape (n_unseen,)
        The training rows that the meta-model learnt from.
    unseen_outputs_ : ndarray of shape (n_members, n_unseen, n_outputs)
        Each member's predictions for those rows, made without having been fitted to them.
    """

    estimators: Any = setting(
        _DEFAULT_MEMBERS,
        "Members",
        "The models whose predictions are joined. Those that differ add most.",
        _MemberList(),
        control=Control(
            tuple(MEMBER_PRESETS),
            _DEFAULT_MEMBERS,
            names={name: preset.title for name, preset in MEMBER_PRESETS.items()},
            several=True,
            prominent=True,
        ),
        positional=True,
    )
    final_estimator: BaseEstimator | None = setting(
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
        _CVSplitter(),
        None,
        control=menu(_FOLDS, prominent=True),
    )
    n_jobs: int | None = threads_setting()
    random_state: Any = seed_setting("Seeds the folds, and the members that are given by name.")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings by name. With `deep`, a member's are there as `name__setting`."""
        params = super().get_params(deep)
        for name, model in self._named_members() if deep else ():
            params |= {name: model} | {f"{name}__{k}": v for k, v in model.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change settings. A member can be replaced by its name, or changed by `name__setting`."""
        self.estimators = params.pop("estimators", self.estimators)
        if swapped := {
            name: params.pop(name) for name, _ in self._named_members() if name in params
        }:
            self.estimators = [
                one if isinstance(one, str) else (one[0], swapped.get(one[0], one[1]))
                for one in self.estimators
            ]
        return super().set_params(**params)

    def _named_members(self) -> list[tuple[str, BaseEstimator]]:
        """List the members that are given as (name, estimator) pairs, and not as presets."""
        given = self.estimators if _MemberList().admits(self.estimators) else ()
        return [one for one in given if not isinstance(one, str)]

    @property
    def member_count(self) -> int:
        """The number of members."""
        return len(self.members_)

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members by name."""
        found = self.members_.items()
        return Bunch(
            **{n: m.fitted.model if isinstance(m, SklearnAdapter) else m for n, m in found}
        )

    @property
    def estimators_(self) -> list[BaseEstimator]:
        """The fitted members."""
        return list(self.named_estimators_.values())

    @property
    def final_estimator_(self) -> BaseEstimator:
        """The fitted meta-model."""
        return self._metas[-1].model

    def member_outputs(self, features: Floats) -> list[Floats]:
        """Return each member's outputs for rows from `encode`."""
        return [member.outputs(features) for member in self.members_.values()]

    def outputs(self, features: Floats) -> Floats:
        return self._metas[-1].outputs(_meta_features(self.member_outputs(features)))

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        """Yield the outputs of the stack of the first member, of the first two, and so on."""
        outputs = self.member_outputs(features)
        return (
            meta.outputs(_meta_features(outputs[:count]))
            for count, meta in enumerate(self._metas, 1)
        )

    def member_weights(self, count: int | None = None) -> Floats:
        """Return a linear meta-model's weight on each member, in the stack of the first `count`.

        With three or more classes, this is the mean over the classes of the weight that a member's
        probability of a class has in the score of that class.
        """
        meta = self._metas[(count or self.member_count) - 1]
        slopes = np.atleast_2d(getattr(meta.model, "coef_", np.zeros(count or self.member_count)))
        if meta.classes <= 2 or not slopes.any():
            return slopes[0]
        seen = meta.model.classes_[-len(slopes) :]
        return slopes.reshape(len(slopes), -1, meta.classes)[np.arange(len(seen)), :, seen].mean(0)

    def _templates(self, seed: int) -> dict[str, BaseEstimator]:
        """Return the unfitted members by name, after checking their names and their task."""
        templates = {}
        for one in self.estimators:
            name, model = (
                (one, self._from_preset(MEMBER_PRESETS[one], seed)) if isinstance(one, str) else one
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

    def _from_preset(self, preset: MemberPreset, seed: int) -> Estimator:
        """Build a preset member, with the stack's seed and number of threads."""
        model = (preset.classifier if is_classifier(self) else preset.regressor)(**preset.settings)
        shared = {"random_state": seed, "n_jobs": self.n_jobs}
        return model.set_params(**{k: v for k, v in shared.items() if k in model.get_params()})

    def _fit(self, training: Training, settings: dict[str, Any]) -> None:
        seed = draw_seed(self.random_state or 0)
        cv = 5 if self.cv is None else self.cv
        templates = self._templates(seed)
        splits = _cv_splits(training, cv, seed)
        is_held_back = len(splits) == 1
        # After cross-validation, the members are fitted once more to all the rows.
        fits = 1 if is_held_back else len(splits) + 1

        def fit_all(number: int, part: Training) -> dict[str, Estimator | SklearnAdapter]:
            fitted = {}
            for at, (name, model) in enumerate(templates.items()):
                with progress.part(number * len(templates) + at, fits * len(templates)):
                    fitted[name] = _fit_member(model, part)
            return fitted

        unseen = np.zeros((len(templates), len(training.target), training.outputs))
        for number, (fitted_to, tested) in enumerate(splits):
            members = fit_all(number, training.only(fitted_to))
            features = frozen(training.features[tested])
            unseen[:, tested] = [member.outputs(features) for member in members.values()]
        self.members_ = members if is_held_back else fit_all(len(splits), training)
        rows = np.sort(np.concatenate([tested for _, tested in splits]))
        self.unseen_rows_ = rows if training.places is None else training.places[rows]
        self.unseen_outputs_ = unseen[:, rows]
        meta = self.final_estimator
        if meta is None:
            meta = logistic_regression() if is_classifier(self) else LinearRegression(positive=True)
        # A meta-model for each number of members, so that the stack can be shown as it grows.
        self._metas = [
            SklearnModel.fitted(
                meta, _meta_features(list(self.unseen_outputs_[:count])), training.only(rows)
            )
            for count in range(1, len(templates) + 1)
        ]

    def _engine_members(self) -> list[Estimator]:
        """List the fitted members that are the engine's own models, and not scikit-learn's."""
        return [member for member in self.members_.values() if isinstance(member, Estimator)]

    def size(self) -> int:
        """Count the leaves and terms of the engine's own members, and the meta-model's terms."""
        return sum(member.size() for member in self._engine_members()) + self.member_count + 1

    def _importances(self) -> Floats:
        """Average the importances of the members that are the engine's own models."""
        shares = (as_shares(member.feature_importances_ * 1.0) for member in self._engine_members())
        return as_shares(sum(shares, np.zeros(self.n_features_in_)))


@dataclass(kw_only=True, eq=False, repr=False)
class StackingClassifier(StagedClassifier, Stacking):
    """A stack of classifiers, combined by logistic regression on their class probabilities.

    The meta-model learns from cross-validated predictions. Members can be this package's models or
    scikit-learn's.

    Examples
    --------
    >>> import engine
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = engine.StackingClassifier(["tree", ("bayes", GaussianNB())]).fit(X[::2], y[::2])
    >>> list(model.named_estimators_)
    ['tree', 'bayes']
    >>> model.score(X[1::2], y[1::2]) > 0.85
    True
    """


@dataclass(kw_only=True, eq=False, repr=False)
class StackingRegressor(StagedRegressor, Stacking):
    """A stack of regressors, combined by non-negative least squares on their predictions.

    The meta-model learns from cross-validated predictions. Members can be this package's models or
    scikit-learn's.

    Examples
    --------
    >>> import engine
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris(as_frame=True).data
    >>> y = X.pop("petal width (cm)")
    >>> members = ["linear", ("stump", engine.CARTRegressor(max_depth=1))]
    >>> model = engine.StackingRegressor(members).fit(X[::2], y[::2])
    >>> model.member_weights().shape
    (2,)
    >>> model.score(X[1::2], y[1::2]) > 0.8
    True
    """
