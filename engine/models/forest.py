"""Random forests, and the base classes that they share with extra trees.

A forest whose splits all see every column is bagging.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from engine import progress
from engine.data.training import Training
from engine.errors import InputError
from engine.grow.criteria import QUANTILE, criterion_named
from engine.grow.exact.policy import columns_seen
from engine.models import members
from engine.models.cart import (
    CART,
    SPREAD_HELP,
    CARTClassifier,
    CARTRegressor,
    column_count,
    criterion_setting,
)
from engine.models.formula import Formula, FormulaTree
from engine.models.library_arguments import verbosity_setting
from engine.models.members import PresortedGrower, TreeSettings, member_seed
from engine.models.settings import (
    BOOLEAN,
    Control,
    IntegerRange,
    Proportion,
    class_weight_setting,
    draw_seed,
    menu,
    seed_setting,
    setting,
    setting_from,
    threads_setting,
)
from engine.models.single_tree import node_indicator
from engine.models.staged import (
    Staged,
    StagedClassifier,
    StagedRegressor,
    count_setting,
    warm_start_setting,
)
from engine.native import threads
from engine.native.arrays import Floats, Ints, as_shares, frozen
from engine.statistics.measures import ErrorMeasure
from engine.statistics.metrics import error_rate, most_probable_class, r2
from engine.tree.compact import CompactTree
from engine.tree.routing import leaves_of, values_of
from engine.tree.structure import Tree

# The `class_weight` with which a forest balances the classes within each tree's own sample.
BALANCED_SUBSAMPLE = "balanced_subsample"

_SHARES = {0.1: "10%", 0.25: "25%", 0.5: "50%", 0.75: "75%", None: "100%"}
_COLUMNS = {"sqrt": "The square root", 1: "One", 1 / 3: "A third", 0.5: "Half", None: "All"}


def _columns_setting(default: Any, start: Any) -> Any:
    """Declare `max_features`, with the app's menu starting at `start`."""
    control = {"stops": tuple(_COLUMNS), "names": _COLUMNS, "start": start, "prominent": True}
    return setting_from(CART, "max_features", default, **control)


@dataclass(frozen=True, eq=False)
class RowSampling:
    """Which rows each tree gets. A draw is repeated when it is needed, and never stored."""

    seed: int
    rows: int
    draws: int = 0  # the size of a bootstrap, or 0 if there is none
    probabilities: Floats | None = None  # of being drawn, where the rows' weights differ
    parts: int = 1  # without a bootstrap, the rows are divided among this many trees

    def counts(self, number: int) -> Ints:
        """Return how many times a tree gets each row."""
        if self.draws:
            generator = np.random.default_rng([self.seed, number])
            return members.draw_counts(generator, self.draws, self.rows, self.probabilities)
        places = np.random.default_rng(self.seed).permutation(self.rows)
        return (places % self.parts == number % self.parts).astype(np.int64)

    @property
    def expected_left_out(self) -> float:
        """The share of the rows that a tree leaves out, on average."""
        if not self.draws:
            return 1 - 1 / self.parts
        weights = self.probabilities
        per_draw = 1 / self.rows if weights is None else weights / weights.sum()
        return float(np.mean((1 - per_draw) ** self.draws))


@dataclass(kw_only=True, eq=False, repr=False)
class Forest(TreeSettings, Staged):
    """An average of trees, each grown on its own sample of the rows.

    Attributes
    ----------
    estimators_ : list of CARTClassifier or CARTRegressor
        The trees, each as a fitted model.
    estimators_samples_ : list of ndarray
        The rows that each tree drew, with repeats.
    oob_score_ : float
        With `oob_score`: the accuracy or R² of the out-of-bag predictions.
    oob_scores_ : ndarray
        With `oob_score`: that score after each tree.
    """

    # Whether each column offers a split one random cut, rather than its best.
    _RANDOM_CUTS: ClassVar[bool] = False

    n_estimators: int = count_setting(
        100, "Trees", "How many trees are averaged.", most=500, positional=True
    )
    max_features: float | str | None = _columns_setting("sqrt", "sqrt")
    min_samples_leaf: float = setting_from(
        CART, "min_samples_leaf", start=5, tiny_start=1, prominent=False
    )
    bootstrap: bool | str = setting(
        True,
        "Rows per tree",
        "A bootstrap draws rows with replacement. Disjoint parts give each row to one tree.",
        BOOLEAN,
        "disjoint",
        control=menu({True: "A bootstrap", "disjoint": "A disjoint part", False: "All"}, True),
    )
    max_samples: float | None = setting(
        None,
        "Bootstrap size",
        "How many rows each bootstrap draws.",
        IntegerRange(1),
        Proportion("rows"),
        None,
        control=Control(tuple(_SHARES), None, names=_SHARES, needs=("bootstrap", True)),
    )
    oob_score: bool = setting(
        False, "Out of bag", "Also judge each row by the trees that left it out.", BOOLEAN
    )
    n_jobs: int | None = threads_setting()
    random_state: Any = seed_setting("Seeds the draws of rows and columns.")
    warm_start: bool = warm_start_setting()
    verbose: int = verbosity_setting(0)

    @property
    def member_count(self) -> int:
        return len(self._members)

    def tree(self, number: int) -> Tree:
        """Return one of the trees, counted from 0."""
        return self._members[number][0].unpacked()

    def sampling(self, number: int) -> RowSampling:
        """Return the description of how this tree's rows were drawn."""
        return self._members[number][1]

    @property
    def columns_per_split(self) -> int:
        """The number of columns that each split draws."""
        return column_count(self.max_features, self.n_features_in_)

    def columns_seen(self, number: int, tree: Tree, node: int) -> Ints:
        """Return the columns that a split could choose from. `tree` is `self.tree(number)`."""
        seed = members.column_seed(self.sampling(number).seed, number)
        return columns_seen(tree, node, seed, self.columns_per_split, self.n_features_in_)

    @property
    def estimators_(self) -> list[CART]:
        """The trees, each as a fitted model."""
        check_is_fitted(self, "schema_")
        classes = getattr(self, "classes_", None)
        trees = map(self.tree, range(self.member_count))
        return [members.as_estimator(self._member(), tree, self, classes) for tree in trees]

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The rows that each tree drew, with repeats."""
        check_is_fitted(self, "schema_")
        counts = (self.sampling(number).counts(number) for number in range(self.member_count))
        drawn = [np.repeat(np.arange(len(times)), times) for times in counts]
        return drawn if self._places is None else [self._places[rows] for rows in drawn]

    def apply(self, X: Any) -> Ints:
        """Return each row's leaf in each tree, in the shape (rows, trees)."""
        features = self.encode(X)
        numbers = range(self.member_count)
        return np.column_stack([leaves_of(self.tree(number), features) for number in numbers])

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, Ints]:
        """Return the trees' `decision_path` matrices side by side, and where each begins.

        Tree i has the columns from `starts[i]` up to `starts[i + 1]`.
        """
        features = self.encode(X)
        paths = [node_indicator(self.tree(number), features) for number in range(self.member_count)]
        return sparse.hstack(paths, "csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    def member_outputs(self, features: Floats) -> Iterator[Floats]:
        """Yield what each tree puts into the average, for rows that are already encoded."""

        def outputs_of(number: int) -> Floats:
            outputs = values_of(self.tree(number), features)
            if getattr(self, "voting", "soft") == "soft":
                return outputs
            return np.eye(outputs.shape[1])[most_probable_class(outputs)]

        n_jobs = self.n_jobs if len(features) > threads.MIN_BLOCK_ROWS else 1
        return threads.map_in_order(outputs_of, range(self.member_count), n_jobs)

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        total: Any = 0.0
        for count, outputs in enumerate(self.member_outputs(features), 1):
            total += outputs
            yield total / count

    def outputs(self, features: Floats) -> Floats:
        total: Any = sum(self.member_outputs(features))
        return total / self.member_count

    def staged_out_of_bag(self, features: Floats) -> Iterator[Floats]:
        """Yield the out-of-bag outputs of the encoded training rows after each tree.

        A row's outputs are NaN until some tree has left it out.
        """
        total: Any = 0.0
        voters = np.zeros((len(features), 1))
        for number, outputs in enumerate(self.member_outputs(features)):
            if self.sampling(number).rows != len(features):
                raise InputError("Out-of-bag results need the rows that every tree was fitted to.")
            is_out = (self.sampling(number).counts(number) == 0)[:, None]
            total, voters = total + outputs * is_out, voters + is_out
            yield total / np.where(voters, voters, np.nan)

    def staged_oob_predict(self, X: Any) -> Iterator[Floats]:
        """Yield the out-of-bag predictions or probabilities after each tree.

        `X` must be the training rows. A row's are NaN until some tree has left it out.
        """
        features = self.encode(X)
        places = slice(None) if self._places is None else self._places
        for outputs in self.staged_out_of_bag(frozen(features[places])):
            whole = np.full((len(features), outputs.shape[1]), np.nan)
            whole[places] = outputs
            yield whole if hasattr(self, "classes_") else whole[:, 0]

    def _member(self) -> CART:
        """Return an unfitted tree with the forest's settings."""
        raise NotImplementedError

    def _sampling(self, training: Training, seed: int) -> RowSampling:
        """Check the settings that concern rows, and return the sampling that they ask for."""
        rows, size = len(training.target), self.max_samples
        if self.bootstrap == "disjoint" and self.n_estimators > rows:
            raise InputError(
                f"{rows:,} rows cannot be split into {self.n_estimators:,} folds, one for each "
                "tree. Use fewer trees, or a bootstrap."
            )
        if self.bootstrap == "disjoint" or not self.bootstrap:
            if size is not None:
                raise InputError("max_samples is the size of a bootstrap. Set bootstrap=True.")
            if self.oob_score and not self.bootstrap:
                raise InputError("oob_score needs rows that trees leave out. Set bootstrap=True.")
            return RowSampling(seed, rows, parts=self.n_estimators if self.bootstrap else 1)
        if size is not None and size > training.given_rows:
            raise InputError(f"max_samples is {size:,}, but there are only {rows:,} rows.")
        draws = int(size) if isinstance(size, Integral) else max(1, int((size or 1) * rows))
        return RowSampling(
            seed, rows, draws, training.weights if np.ptp(training.weights) else None
        )

    def _grow(self, training: Training, settings: dict[str, Any], from_scratch: bool) -> None:
        """Grow the trees that are still missing, each on its own rows and from its own seed."""
        seed = draw_seed(self.random_state) if from_scratch else self.sampling(0).seed
        sampling = self._sampling(training, seed)
        # Another number of disjoint parts changes every one of them.
        starts_again = from_scratch or sampling.parts != self.sampling(0).parts
        grown: list[tuple[CompactTree, RowSampling]] = (
            [] if starts_again else self._members[: self.n_estimators]
        )
        presorted_grower = PresortedGrower(
            self._member(), training, random_ties=True, random_cuts=self._RANDOM_CUTS
        )
        numbers = range(len(grown), self.n_estimators)

        def grow(number: int) -> CompactTree:
            weights = sampling.counts(number).astype(np.float64)
            weights *= 1.0 if sampling.draws else training.weights
            if settings.get("class_weight") == BALANCED_SUBSAMPLE:
                codes = training.target.astype(np.int64)
                totals = np.bincount(codes, weights)
                weights *= (
                    weights.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1)[codes]
                )
            with progress.part(number - numbers.start, len(numbers)):
                return CompactTree.of(presorted_grower.grow(member_seed(seed, number), weights))

        for done, packed in enumerate(threads.map_in_order(grow, numbers, self.n_jobs), 1):
            grown.append((packed, sampling))
            progress.report(done / len(numbers))
        self._members: list[tuple[CompactTree, RowSampling]] = grown
        self._places: Ints | None = training.places
        self._forget("oob_score_", "oob_scores_", "oob_decision_function_", "oob_prediction_")
        if self.oob_score:
            self._score_out_of_bag(training)

    def _score_out_of_bag(self, training: Training) -> None:
        """Set the `oob_` attributes."""
        has_classes = training.classes is not None
        scores = []
        for outputs in self.staged_out_of_bag(training.features):
            is_scored = ~np.isnan(outputs[:, 0])
            target, weights = training.target[is_scored], training.weights[is_scored]
            if len(target) < 2:
                scores.append(np.nan)
            elif has_classes:
                scores.append(1 - error_rate(target, outputs[is_scored], weights))
            else:
                scores.append(r2(target, outputs[is_scored], weights))
        self.oob_scores_, self.oob_score_ = np.array(scores), float(scores[-1])
        if has_classes:
            self.oob_decision_function_ = training.expand_to_given_rows(outputs)
        else:
            self.oob_prediction_ = training.expand_to_given_rows(outputs[:, 0])

    def _formula(self) -> Formula:
        count, outputs = self.member_count, getattr(self, "n_classes_", 1)

        def member(tree: Tree) -> FormulaTree:
            if getattr(self, "voting", "soft") == "hard":
                return FormulaTree.voting(tree, np.eye(outputs) / count)
            return FormulaTree(replace(tree, value=tree.value / count))

        return Formula(np.zeros(outputs), tuple(map(member, map(self.tree, range(count)))))

    def _importances(self) -> Floats:
        trees = map(self.tree, range(self.member_count))
        shares = [as_shares(tree.credit_by_column(self.n_features_in_)) for tree in trees]
        return as_shares(np.sum(shares, axis=0))


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassifier(StagedClassifier, Forest):
    """A forest of classification trees.

    Attributes
    ----------
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        With `oob_score`: each training row's probabilities from the trees that left it out.
    """

    voting: str = setting(
        "soft",
        "Joining",
        "Average the trees’ probabilities, or give each tree one vote for its likeliest class.",
        "soft",
        "hard",
        control=menu({"soft": "Average the probabilities", "hard": "Majority vote"}),
    )
    criterion: str = setting_from(CARTClassifier, "criterion")
    class_weight: Any = class_weight_setting(BALANCED_SUBSAMPLE)

    def _member(self) -> CART:
        return self._template(CARTClassifier, criterion=self.criterion)


@dataclass(kw_only=True, eq=False, repr=False)
class ForestRegressor(StagedRegressor, Forest):
    """A forest of regression trees.

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (n_samples,)
        With `oob_score`: each training row's prediction from the trees that left it out.
    """

    max_features: float | str | None = _columns_setting(1.0, 0.5)
    # The mean of the trees' quantiles would not be that quantile of the target.
    criterion: str = criterion_setting("regression", SPREAD_HELP, without=QUANTILE)
    min_impurity_decrease: float = setting_from(CARTRegressor, "min_impurity_decrease")
    ccp_alpha: float = setting_from(CARTRegressor, "ccp_alpha")

    def _member(self) -> CART:
        return self._template(CARTRegressor, criterion=self.criterion)

    @property
    def _measure(self) -> ErrorMeasure:
        return criterion_named(self.criterion).measure


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestClassifier(ForestClassifier):
    """Breiman's random forest of classification trees.

    Each tree is grown on a bootstrap of the rows, and each split chooses among a few columns
    drawn at random. The trees therefore err in different ways, and their average errs less.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class RandomForestRegressor(ForestRegressor):
    """Breiman's random forest of regression trees.

    Each tree is grown on a bootstrap of the rows, and each split chooses among `max_features`
    columns drawn at random. The trees therefore err in different ways, and their average errs less.
    """
