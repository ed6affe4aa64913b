"""`save` and `load`: any of our models as JSON."""

from os import PathLike
from typing import IO, Any, Literal

import numpy as np

from engine.data.reading.choices import Choices
from engine.data.reading.content import read_content
from engine.data.schema import Column, Schema
from engine.errors import InputError
from engine.export.files import FilePath, atomic_write
from engine.export.saving import linear_models as linear
from engine.export.saving import tree_models as trees
from engine.export.saving.envelope import (
    MAX_FILE_BYTES,
    FileFormat,
    SavedRecord,
    require,
    require_finite,
)
from engine.export.saving.settings import OURS, built, is_listed, saved_settings
from engine.models.adaboost import AdaBoost
from engine.models.base import Classifier, Estimator, Threshold, require_fitted
from engine.models.forest import Forest
from engine.models.gradient_boosting import GradientBoosting
from engine.models.imported import ImportedModel
from engine.models.linear import LinearModel, SklearnModel
from engine.models.mars import MARS
from engine.models.newton_boosting import NewtonBoosting
from engine.models.settings import checked_settings
from engine.models.single_tree import SingleTree
from engine.models.stacking import SklearnAdapter, Stacking
from engine.native.arrays import Floats, Ints, frozen

# Version 2 only adds to version 1, so the same records read both.
MODEL_FORMAT = FileFormat("model", version=2)


class _Column(SavedRecord, frozen=True):
    name: str
    scale: Literal["number", "date", "duration", "ordinal", "category"]
    levels: tuple[str, ...]
    whole: bool
    has_missing: bool
    span: tuple[float, float] | None


class _Classes(SavedRecord, frozen=True):
    dtype: str  # NumPy's name for it, or "str"
    labels: list[bool | int | float | str]

    @classmethod
    def of(cls, classes: Any) -> "_Classes":
        labels = classes.astype(str) if classes.dtype.kind == "M" else classes
        return cls("str" if classes.dtype.kind == "U" else classes.dtype.name, labels.tolist())

    def restored(self) -> Any:
        require(
            self.dtype == "str" or np.dtype(self.dtype).kind in "OMbiuf", "unknown kind of class"
        )
        require(0 < len(self.labels) == len(set(self.labels)), "its classes are not distinct")
        return np.array(self.labels, self.dtype)


class _Estimator(SavedRecord, frozen=True, tag="estimator"):
    """Without its columns and classes, which the members of a stack share."""

    estimator: str
    settings: dict[str, Any]
    fitted: "_Fitted"

    @classmethod
    def of(cls, model: Estimator) -> "_Estimator":
        if not is_listed(model, OURS):
            raise InputError(
                f"{type(model).__name__} is not this package’s, so it cannot be saved."
            )
        return cls(type(model).__name__, saved_settings(model), _record_for(model).of(model))

    def restored(self, schema: Schema, classes: Any) -> Estimator:
        require(self.estimator in OURS, f"there is no estimator {self.estimator!r}")
        is_imported = issubclass(OURS[self.estimator], ImportedModel)
        model = built(self.estimator, {"saved": None} if is_imported else self.settings)
        try:
            is_imported or checked_settings(model)
        except InputError as error:
            raise ValueError(str(error)) from error
        is_apt = isinstance(model, Classifier) == (classes is not None)
        require(is_apt and _record_for(model) is type(self.fitted), "it mixes two kinds of model")
        self.fitted.restore(model.knowing(schema, classes))
        return model


class _Model(SavedRecord, frozen=True, tag="whole"):
    columns: list[_Column]
    named: bool
    reading: str | None
    classes: _Classes | None
    threshold: tuple[int, float] | None
    learnt: _Estimator

    @classmethod
    def of(cls, model: Estimator) -> "_Model":
        schema, classes = model.schema_, getattr(model, "classes_", None)
        return cls(
            [
                _Column(c.name, c.scale, c.levels, c.whole, c.has_missing, c.span)
                for c in schema.columns
            ],
            schema.named,
            schema.reading,
            None if classes is None else _Classes.of(classes),
            getattr(model, "threshold_", None),
            _Estimator.of(model),
        )

    def restored(self) -> Estimator:
        columns = tuple(
            Column(c.name, c.scale, c.levels, c.whole, c.has_missing, c.span) for c in self.columns
        )
        require(0 < len(columns) == len({c.name for c in columns}), "its columns are not distinct")
        for column in columns:
            require(
                len(set(column.levels)) == len(column.levels) * column.has_levels,
                "levels are amiss",
            )
        if self.reading is not None:
            Choices.from_json(self.reading)
        classes = self.classes and self.classes.restored()
        model: Any = self.learnt.restored(Schema(columns, self.named, self.reading), classes)
        if self.threshold:
            label, chance = self.threshold
            is_apt = trees.outputs_of(model) == 2 and label in (0, 1) and 0 <= chance <= 1
            require(is_apt, "its threshold does not fit its classes")
            model.threshold_ = Threshold(label, chance)
        _try_out(model)
        return model


class _Borrowed(SavedRecord, frozen=True):
    scaling: linear.SavedScaling
    model: linear.SavedSlopes | _Model

    @classmethod
    def of(cls, borrowed: SklearnModel) -> "_Borrowed":
        record: Any = _Model if isinstance(borrowed.model, Estimator) else linear.SavedSlopes
        return cls(linear.SavedScaling.of(borrowed), record.of(borrowed.model))

    def restored(self, owner: Any) -> SklearnModel:
        return self.scaling.around(self.model.restored(), owner)


class _Guest(SavedRecord, frozen=True, tag="guest"):
    design: linear.SavedDesign
    fitted: _Borrowed


class _Stack(SavedRecord, frozen=True, tag="stack"):
    members: dict[str, _Estimator | _Guest]
    metas: list[_Borrowed]  # of the first member, the first two, and so on
    unseen_rows: Ints
    unseen_outputs: Floats

    @classmethod
    def of(cls, model: Any) -> "_Stack":
        members = {
            name: _Guest(linear.SavedDesign.of(member.design), _Borrowed.of(member.fitted))
            if isinstance(member, SklearnAdapter)
            else _Estimator.of(member)
            for name, member in model.members_.items()
        }
        metas = list(map(_Borrowed.of, model._metas))
        return cls(members, metas, model.unseen_rows_, model.unseen_outputs_)

    def restore(self, model: Any) -> None:
        require(0 < len(self.members) == len(self.metas), "each member needs a meta-model")
        schema, classes = model.schema_, getattr(model, "classes_", None)
        model.members_ = {
            name: SklearnAdapter(member.design.restored(schema), member.fitted.restored(model))
            if isinstance(member, _Guest)
            else member.restored(schema, classes)
            for name, member in self.members.items()
        }
        model._metas = [meta.restored(model) for meta in self.metas]
        model.unseen_rows_, model.unseen_outputs_ = self.unseen_rows, self.unseen_outputs


_Fitted = (
    trees.SavedSingleTree
    | trees.SavedForest
    | trees.SavedAdaBoost
    | trees.SavedFriedman
    | trees.SavedNewton
    | trees.SavedImport
    | linear.SavedMARS
    | linear.SavedLinear
    | _Stack
)
_RECORDS: dict[type, Any] = {
    SingleTree: trees.SavedSingleTree,
    Forest: trees.SavedForest,
    AdaBoost: trees.SavedAdaBoost,
    GradientBoosting: trees.SavedFriedman,
    NewtonBoosting: trees.SavedNewton,
    ImportedModel: trees.SavedImport,
    MARS: linear.SavedMARS,
    LinearModel: linear.SavedLinear,
    Stacking: _Stack,
}


def _record_for(model: Estimator) -> Any:
    return next(record for family, record in _RECORDS.items() if isinstance(model, family))


def _try_out(model: Estimator) -> None:
    """Parts that do not fit together show now, and not at some later call."""
    try:
        outputs = model.outputs(frozen(np.full((1, model.n_features_in_), np.nan)))
        model.formula(), model.feature_importances_
    except (AttributeError, InputError) as error:
        raise ValueError(str(error)) from error
    require(outputs.shape == (1, trees.outputs_of(model)), "its outputs do not fit its classes")
    require_finite(outputs)


def model_bytes(model: Any) -> bytes:
    require_fitted(model)
    return MODEL_FORMAT.written(_Model.of(model))


def save(model: Any, path: FilePath | IO[bytes]) -> None:
    """Write a fitted model as JSON. If that fails, an existing file stays as it was."""
    content = model_bytes(model)
    if not isinstance(path, str | PathLike):
        path.write(content)
        return
    with atomic_write(path) as file:
        file.write(content)


def load(path: FilePath | IO[bytes]) -> Any:
    """Read a model that `save` wrote. Nothing in the file is ever run."""
    saved = MODEL_FORMAT.read(read_content(path, MAX_FILE_BYTES, MODEL_FORMAT.check_size), _Model)
    with MODEL_FORMAT.checking():
        return saved.restored()
