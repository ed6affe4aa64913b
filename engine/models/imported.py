"""Models that XGBoost or LightGBM fitted, in our tree structure."""

import json
from dataclasses import dataclass, field
from itertools import product
from os import PathLike
from typing import IO, Any

import numpy as np
import pandas as pd
from scipy import sparse

from engine.boosting.losses import LOGISTIC, SOFTMAX
from engine.data.cells.reader import CellReader
from engine.data.encoding import encode, to_matrix
from engine.data.frames import as_frame, as_table
from engine.data.reading.choices import Choices
from engine.data.reading.content import read_content
from engine.data.schema import Column, Schema
from engine.errors import InputError
from engine.importing import levels, lightgbm_text, xgboost_json
from engine.importing.parsed_model import ParsedModel
from engine.models.additive import AdditiveClassifier, AdditiveModel
from engine.models.base import as_shares
from engine.models.staged import StagedRegressor
from engine.native.arrays import Features, Floats

MOST_BYTES = 100 * 2**20
_MOST_MIXED_UNDERSCORES = 3  # beyond this, SQL tries a name only with all or none as spaces

_SAVING = "Save the model with save_model: as .json from XGBoost, or as text from LightGBM."
# By what a file begins with.
_OTHER_FILES = {
    b"\x80": "a pickle, which could run code and is never opened",
    b"{L": "XGBoost's binary UBJSON",
    b"binf": "XGBoost's old binary format",
    b"[": "a dump of trees, which lacks the objective and the start",
}


@dataclass(eq=False, repr=False)
class ImportedModel(AdditiveModel):
    """It predicts as its library does. Classes are 0, 1, 2…, since neither file keeps labels."""

    _KEEPS_SPARSE = True
    _COVER = "rows"  # each library's own: LightGBM counts rows, and XGBoost sums hessians

    saved: ParsedModel = field(kw_only=True)

    def __repr__(self) -> str:
        saved = self.saved
        return f"<{saved.library} model: {saved.objective}, {self.member_count:,} rounds>"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        raise InputError("An imported model cannot be fitted again.")

    def encode(self, X: Any, *, warn: bool = True) -> Features:
        if sparse.issparse(X):
            return self._from_sparse(encode(self._as_numbers(), X, keep_sparse=True))
        if isinstance(X := as_frame(X), pd.DataFrame):
            features = levels.encoded_frame(self.saved, self.in_order(as_table(X, False)), warn)
            return encode(self._as_numbers(), features)
        readers = [levels.code_reader(self.saved, at) for at in range(self.n_features_in_)]
        return to_matrix(encode(self._as_numbers(), X), readers)

    def in_order(self, frame: pd.DataFrame) -> pd.DataFrame:
        """LightGBM saves a name with underscores for its spaces."""
        wanted = {column.name for column in self.schema_.columns} - set(map(str, frame))
        spaced = {name: str(name).replace(" ", "_") for name in frame}
        return super().in_order(
            frame.rename(columns={k: v for k, v in spaced.items() if v in wanted})
        )

    def _spellings_of(self, name: str) -> list[str]:
        """Any underscore in a LightGBM name may have been a space."""
        first, *others = name.split("_")
        if self.saved.library != "LightGBM" or not self.schema_.named:
            return [name]
        if len(others) > _MOST_MIXED_UNDERSCORES:
            return [name, name.replace("_", " ")]
        endings = product(*([f"_{part}", f" {part}"] for part in others))
        return [first + "".join(ending) for ending in endings]

    def _cell_readers(self) -> list[CellReader]:
        levels.check_decided(self.saved)
        return [levels.cell_reader(self.saved, at) for at in range(self.n_features_in_)]

    def _reading_choices(self) -> Choices:
        """Only named levels are settled, since any other column may hold numbers or labels."""
        columns = enumerate(self.schema_.columns if self.schema_.named else ())
        named = [column for at, column in columns if column.levels and at not in self.saved.coded]
        return Choices(
            columns={
                name: self.schema_.choices_of(column)
                for column in named
                for name in self._spellings_of(column.name)
            }
        )

    def _as_numbers(self) -> Schema:
        return Schema(tuple(Column(column.name) for column in self.schema_.columns), False)

    def _from_sparse(self, matrix: Any) -> Features:
        """To XGBoost a blank is a gap, which our sparse rows cannot say."""
        if self.saved.library != "XGBoost" and not self.schema_.level_counts.any():
            return matrix
        cells = np.full(matrix.shape, np.nan if self.saved.library == "XGBoost" else 0.0)
        entries = matrix.tocoo()
        cells[entries.row, entries.col] = entries.data
        return self.encode(cells)

    def _importances(self) -> Floats:
        return as_shares(self.importances()["gain"].to_numpy())


class ImportedClassifier(AdditiveClassifier, ImportedModel):
    __repr__ = ImportedModel.__repr__


class ImportedRegressor(StagedRegressor, ImportedModel):
    """Or a ranker, whose predictions are scores."""

    __repr__ = ImportedModel.__repr__


def import_model(source: str | PathLike[str] | IO[bytes]) -> ImportedModel:
    """Read an XGBoost JSON or LightGBM text model, from a path or a binary file object."""
    saved = _read(read_content(source, MOST_BYTES, _check_size))
    loss = saved.ensemble.loss
    classes = np.arange(max(loss.outputs, 2)) if loss.kind in (LOGISTIC, SOFTMAX) else None
    kind = ImportedRegressor if classes is None else ImportedClassifier
    model = kind(n_estimators=len(saved.ensemble.rounds), saved=saved)
    model.ensemble_ = saved.ensemble
    return model.knowing(Schema(saved.columns, saved.named), classes)


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"A model file may hold up to {MOST_BYTES >> 20} MB.")


def _read(content: bytes) -> ParsedModel:
    if what := next(
        (what for start, what in _OTHER_FILES.items() if content.startswith(start)), ""
    ):
        raise InputError(f"This file is {what}. {_SAVING}")
    text = content.decode("utf-8-sig", "replace").lstrip()
    if not text.startswith(("{", "tree")):
        raise InputError(f"This is not a saved XGBoost or LightGBM model. {_SAVING}")
    library = "XGBoost" if text.startswith("{") else "LightGBM"
    try:
        saved = xgboost_json.read(json.loads(text)) if text[0] == "{" else lightgbm_text.read(text)
        if len({column.name for column in saved.columns}) < len(saved.columns):
            raise ValueError("two columns share a name")
    except InputError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"This is not a whole {library} model: {cause}. {_SAVING}") from error
    return saved
