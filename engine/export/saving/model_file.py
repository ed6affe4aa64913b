"""`save` and `load`, and the outer records of a model file.

The records of stacks are here too, since a stack holds other models.
"""

from typing import IO, Any, Literal, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from engine.data.reading.choices import Choices
from engine.data.reading.content import read_content
from engine.data.schema import Column, Schema
from engine.errors import InputError
from engine.export.files import FilePath, write_to
from engine.export.saving import linear_models as linear
from engine.export.saving import tree_models as trees
from engine.export.saving.choices import SavedCalibration, SavedProvenance, SavedSegments
from engine.export.saving.envelope import (
    MAX_FILE_BYTES,
    FileFormat,
    SavedRecord,
    require,
    require_finite,
)
from engine.export.saving.settings import (
    ENGINE_ESTIMATORS,
    build_estimator,
    is_listed,
    saved_settings,
)
from engine.inspection.chosen_segments import chosen_segments_of, with_chosen_segments
from engine.models.base import Classifier, Estimator
from engine.models.calibration import calibration_of, with_calibration
from engine.models.checks import classes_of, require_fitted
from engine.models.linear import SklearnModel
from engine.models.registry import family_of
from engine.models.settings import checked_settings
from engine.models.stacking import SklearnAdapter, Stacking
from engine.models.threshold import Threshold, threshold_of
from engine.native.arrays import Floats, Ints, frozen
from engine.problem.provenance import provenance_of, with_provenance

# Each version only adds to the one before it, so the same records read them all.
MODEL_FORMAT = FileFormat("model", version=4)


class _SavedColumn(SavedRecord, frozen=True):
    """One input column of the schema."""

    name: str
    scale: Literal["number", "date", "duration", "ordinal", "category"]
    levels: tuple[str, ...]
    whole: bool
    has_missing: bool = msgspec.field(name="has_gaps")
    span: tuple[float, float] | None
    has_other_level: bool = False  # these two are new in version 3
    needs_float64: bool = False


class _SavedClasses(SavedRecord, frozen=True):
    """The class labels with their type, which JSON alone would lose."""

    dtype: str  # NumPy's name for it, or "str"
    labels: list[bool | int | float | str]

    @classmethod
    def of(cls, classes: NDArray[Any]) -> "_SavedClasses":
        labels = classes.astype(str) if classes.dtype.kind == "M" else classes
        return cls("str" if classes.dtype.kind == "U" else classes.dtype.name, labels.tolist())

    def restored(self) -> NDArray[Any]:
        require(
            self.dtype == "str" or np.dtype(self.dtype).kind in "OMbiuf", "unknown kind of class"
        )
        require(0 < len(self.labels) == len(set(self.labels)), "its classes are not distinct")
        return np.array(self.labels, self.dtype)


class _SavedEstimator(SavedRecord, frozen=True, tag="estimator"):
    """A fitted estimator without its columns and classes, which a stack's members share."""

    estimator: str
    settings: dict[str, Any]
    fitted: "_FittedRecord"

    @classmethod
    def of(cls, model: Estimator) -> "_SavedEstimator":
        if not is_listed(model, ENGINE_ESTIMATORS):
            raise InputError(
                f"{type(model).__name__} is not this package’s, so it cannot be saved."
            )
        record = family_of(model).pick_record(_RECORDS)
        return cls(type(model).__name__, saved_settings(model), record.of(model))

    def restored(self, schema: Schema, classes: NDArray[Any] | None) -> Estimator:
        require(self.estimator in ENGINE_ESTIMATORS, f"there is no estimator {self.estimator!r}")
        family = family_of(ENGINE_ESTIMATORS[self.estimator])
        if family.imported:  # it has no settings, and its record sets `saved`
            model = build_estimator(self.estimator, {"saved": None} if family.additive else {})
        else:
            model = build_estimator(self.estimator, self.settings)
            try:
                checked_settings(model)
            except InputError as error:
                raise ValueError(str(error)) from error
        is_same_task = isinstance(model, Classifier) == (classes is not None)
        is_same_record = family.pick_record(_RECORDS) is type(self.fitted)
        require(is_same_task and is_same_record, "it mixes two kinds of model")
        self.fitted.restore(model.knowing(schema, classes))
        return model


class _SavedModel(SavedRecord, frozen=True, tag="whole"):
    """The whole content of a model file."""

    columns: list[_SavedColumn]
    named: bool
    reading: str | None
    classes: _SavedClasses | None
    threshold: tuple[int, float] | None
    learnt: _SavedEstimator
    segments: SavedSegments | None = None  # these three are new in version 3
    provenance: SavedProvenance | None = None
    calibration: SavedCalibration | None = None

    @classmethod
    def of(cls, model: Estimator) -> "_SavedModel":
        schema, classes = model.schema_, classes_of(model)
        chosen, provenance = chosen_segments_of(model), provenance_of(model)
        return cls(
            [_SavedColumn(**vars(column)) for column in schema.columns],
            schema.named,
            schema.reading,
            None if classes is None else _SavedClasses.of(classes),
            threshold_of(model),
            _SavedEstimator.of(model),
            SavedSegments.of(chosen) if chosen else None,
            SavedProvenance.of(provenance) if provenance else None,
            SavedCalibration.of(calibration) if (calibration := calibration_of(model)) else None,
        )

    def restored(self) -> Estimator:
        columns = tuple(Column(**msgspec.structs.asdict(column)) for column in self.columns)
        require(0 < len(columns) == len({c.name for c in columns}), "its columns are not distinct")
        for column in columns:
            expected = len(column.levels) if column.has_levels else 0
            require(len(set(column.levels)) == expected, "a column has repeated or stray levels")
            require(expected or not column.has_other_level, "a column lacks its other level")
        if self.reading is not None:
            Choices.from_json(self.reading)  # raises if they are malformed
        classes = self.classes.restored() if self.classes else None
        model = self.learnt.restored(Schema(columns, self.named, self.reading), classes)
        if self.threshold:
            label, probability = self.threshold
            is_consistent = (
                trees.output_count(model) == 2 and label in (0, 1) and 0 <= probability <= 1
            )
            require(is_consistent, "its threshold does not fit its classes")
            model.threshold_ = Threshold(label, probability)
        _check_usable(model)
        if self.calibration:
            require(classes is None, "a model of classes has intervals")
            model = with_calibration(model, self.calibration.restored())
        if self.segments:
            model = with_chosen_segments(model, self.segments.restored(model))
        if self.provenance:
            model = with_provenance(model, self.provenance.restored())
        return model


class _SavedSklearnModel(SavedRecord, frozen=True):
    """A stack's meta-model or scikit-learn member, with the scaling of its inputs."""

    scaling: linear.SavedScaling
    model: linear.SavedSklearnLinear | _SavedModel

    @classmethod
    def of(cls, fitted: SklearnModel) -> "_SavedSklearnModel":
        scaling = linear.SavedScaling.of(fitted)
        if isinstance(fitted.model, Estimator):
            return cls(scaling, _SavedModel.of(fitted.model))
        return cls(scaling, linear.SavedSklearnLinear.of(fitted.model))

    def restored(self, owner: Estimator) -> SklearnModel:
        return self.scaling.restored(self.model.restored(), owner)


class _SavedAdapter(SavedRecord, frozen=True, tag="guest"):
    """A scikit-learn member of a stack, with the encoder of its inputs."""

    design: linear.SavedDesign
    fitted: _SavedSklearnModel


class _SavedStack(SavedRecord, frozen=True, tag="stack"):
    """A stack's members, its meta-models, and the predictions that they learnt from."""

    members: dict[str, _SavedEstimator | _SavedAdapter]
    metas: list[_SavedSklearnModel]  # the meta-models of the first member, the first two, and so on
    unseen_rows: Ints
    unseen_outputs: Floats

    @classmethod
    def of(cls, model: Stacking) -> "_SavedStack":
        members = {
            name: _SavedAdapter(
                linear.SavedDesign.of(member.design), _SavedSklearnModel.of(member.fitted)
            )
            if isinstance(member, SklearnAdapter)
            else _SavedEstimator.of(member)
            for name, member in model.members_.items()
        }
        metas = list(map(_SavedSklearnModel.of, model._metas))
        return cls(members, metas, model.unseen_rows_, model.unseen_outputs_)

    def restore(self, model: Stacking) -> None:
        require(0 < len(self.members) == len(self.metas), "each member needs a meta-model")
        schema, classes = model.schema_, classes_of(model)
        model.members_ = {
            name: SklearnAdapter(member.design.restored(schema), member.fitted.restored(model))
            if isinstance(member, _SavedAdapter)
            else member.restored(schema, classes)
            for name, member in self.members.items()
        }
        model._metas = [meta.restored(model) for meta in self.metas]
        model.unseen_rows_, model.unseen_outputs_ = self.unseen_rows, self.unseen_outputs


_FittedRecord = (
    trees.SavedSingleTree
    | trees.SavedForest
    | trees.SavedAdaBoost
    | trees.SavedGradientBoosting
    | trees.SavedNewton
    | trees.SavedImport
    | trees.SavedImportedForest
    | linear.SavedMARS
    | linear.SavedLinear
    | _SavedStack
)
# By their tags in the file, which are the `record` keys of the registry's entries.
_RECORDS: dict[str, Any] = {kind.__struct_config__.tag: kind for kind in get_args(_FittedRecord)}


def _check_usable(model: Estimator) -> None:
    """Use the restored model once, so that inconsistent parts fail now and not later."""
    try:
        outputs = model.outputs(frozen(np.full((1, model.n_features_in_), np.nan)))
        model.formula(), model.feature_importances_
    except (AttributeError, InputError) as error:
        raise ValueError(str(error)) from error
    require(outputs.shape == (1, trees.output_count(model)), "its outputs do not fit its classes")
    require_finite(outputs)


def model_bytes(model: Estimator) -> bytes:
    """Return the content of the file that `save` would write."""
    require_fitted(model)
    return MODEL_FORMAT.written(_SavedModel.of(model))


def save(model: Estimator, path: FilePath | IO[bytes]) -> None:
    """Write a fitted model to a JSON file.

    Later releases can read the file, and reading it runs no code. Pickles are not a stored format:
    a model can be pickled to pass it between processes, but a pickle may not open in another
    release, and `load` refuses them.

    Parameters
    ----------
    model : estimator
        A fitted model of this package. An instance of your own subclass cannot be saved.
    path : str, path-like or binary file object
        Where to write. If writing to a path fails, an existing file stays as it was.

    Returns
    -------
    None

    Examples
    --------
    >>> import engine
    >>> model = engine.CARTRegressor().fit([[1], [2], [3]], [10, 20, 30])
    >>> engine.save(model, "model.json")
    >>> engine.load("model.json").predict([[2]])
    array([20.])
    """
    write_to(path, model_bytes(model))


def load(path: FilePath | IO[bytes]) -> Estimator:
    """Read a model that `save` wrote, in this release or an earlier one.

    Nothing in the file is ever run. A damaged file, or a pickle, raises `InputError`.

    Parameters
    ----------
    path : str, path-like or binary file object
        The model file.

    Returns
    -------
    model : estimator
        The fitted model. It predicts exactly as the saved one did.

    Examples
    --------
    >>> import engine
    >>> model = engine.CARTClassifier(max_depth=1).fit([[1], [2]], ["no", "yes"])
    >>> engine.save(model, "model.json")
    >>> engine.load("model.json")
    CARTClassifier(max_depth=1)
    """
    saved = MODEL_FORMAT.read(
        read_content(path, MAX_FILE_BYTES, MODEL_FORMAT.check_size), _SavedModel
    )
    with MODEL_FORMAT.checking():
        return saved.restored()
