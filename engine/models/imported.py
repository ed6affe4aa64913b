"""`import_model`, and the estimators that predict with trees from XGBoost or LightGBM."""

import json
import re
from dataclasses import dataclass, field
from itertools import product
from os import PathLike
from typing import IO, Any, NoReturn

import numpy as np
import pandas as pd
from scipy import sparse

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
from engine.models.staged import StagedRegressor
from engine.native.arrays import Features, Floats, as_shares

MOST_BYTES = 100 * 2**20
_MAX_MIXED_UNDERSCORES = 3  # beyond this, SQL tries a name only with all or none as spaces

_HOW_TO_SAVE = "Save the model with save_model: as .json from XGBoost, or as text from LightGBM."
# What some files that cannot be imported are, by their first bytes.
_MODEL_BEGINNING = re.compile(
    rb'(\xef\xbb\xbf)?\s*(\{\s*"(learner|version)"\s*:\s*[{[]|tree\s+version=)|\{L\0|binf\0|\x80[\2-\5]'
)
_OTHER_FILES = {
    b"\x80": "a pickle, which could run code and is never opened",
    b"{L": "XGBoost's binary UBJSON",
    b"binf": "XGBoost's old binary format",
    b"[": "a dump of trees, which lacks the objective and the start",
}


@dataclass(eq=False, repr=False)
class ImportedModel(AdditiveModel):
    """A model from another library's file, which predicts as that library does.

    Its classes are 0, 1, 2 and so on, since neither library's file keeps the labels.
    """

    _KEEPS_SPARSE = True
    _COVER = "rows"  # holds each library's own cover: LightGBM's rows, or XGBoost's hessians

    saved: ParsedModel = field(kw_only=True)

    def __repr__(self) -> str:
        saved = self.saved
        return f"<{saved.library} model: {saved.objective}, {self.member_count:,} rounds>"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> NoReturn:
        """Raise an error, since the file does not have the settings of the original fit."""
        raise InputError("An imported model cannot be fitted again.")

    def encode(self, X: Any, *, warn: bool = True) -> Features:
        if sparse.issparse(X):
            return self._from_sparse(encode(self._as_numbers(), X, keep_sparse=True))
        if isinstance(X := as_frame(X), pd.DataFrame):
            features = levels.encode_frame(self.saved, self.in_order(as_table(X, False)), warn)
            return encode(self._as_numbers(), features)
        readers = [levels.code_reader(self.saved, index) for index in range(self.n_features_in_)]
        return to_matrix(encode(self._as_numbers(), X), readers)

    def in_order(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the model's columns of a frame. LightGBM saves spaces in names as underscores."""
        wanted = {column.name for column in self.schema_.columns} - set(map(str, frame))
        as_saved = {name: str(name).replace(" ", "_") for name in frame}
        renamed = {name: saved for name, saved in as_saved.items() if saved in wanted}
        return super().in_order(frame.rename(columns=renamed))

    def _spellings_of(self, name: str) -> list[str]:
        """Return the names that a column may have: LightGBM's underscores may have been spaces."""
        first, *others = name.split("_")
        if self.saved.library != "LightGBM" or not self.schema_.named:
            return [name]
        if len(others) > _MAX_MIXED_UNDERSCORES:
            return [name, name.replace("_", " ")]
        endings = product(*([f"_{part}", f" {part}"] for part in others))
        return [first + "".join(ending) for ending in endings]

    def _cell_readers(self) -> list[CellReader]:
        levels.check_levels_are_assigned(self.saved)
        return [levels.cell_reader(self.saved, index) for index in range(self.n_features_in_)]

    def _reading_choices(self) -> Choices:
        """Fix how to read only the columns with named levels. Others may hold numbers or labels."""
        named = [
            column
            for index, column in enumerate(self.schema_.columns if self.schema_.named else ())
            if column.levels and index not in self.saved.coded
        ]
        return Choices(
            columns={
                name: self.schema_.choices_of(column)
                for column in named
                for name in self._spellings_of(column.name)
            }
        )

    def _as_numbers(self) -> Schema:
        """Return a schema that takes every column as a number, by position."""
        return Schema(tuple(Column(column.name) for column in self.schema_.columns), False)

    def _from_sparse(self, matrix: Any) -> Features:
        """Make sparse rows dense where they must be.

        To XGBoost an absent entry is a missing value, and here it is 0. Categories need recoding.
        """
        if self.saved.library != "XGBoost" and not self.schema_.level_counts.any():
            return matrix
        cells = np.full(matrix.shape, np.nan if self.saved.library == "XGBoost" else 0.0)
        entries = matrix.tocoo()
        cells[entries.row, entries.col] = entries.data
        return self.encode(cells)

    def _importances(self) -> Floats:
        return as_shares(self.importances()["gain"].to_numpy())


class ImportedClassifier(AdditiveClassifier, ImportedModel):
    """An imported model of two or more classes."""

    __repr__ = ImportedModel.__repr__


class ImportedRegressor(StagedRegressor, ImportedModel):
    """An imported model of numbers, or an imported ranker, whose predictions are scores."""

    __repr__ = ImportedModel.__repr__


def import_model(source: str | PathLike[str] | IO[bytes]) -> ImportedModel:
    """Read a model that XGBoost or LightGBM saved. Neither library needs to be installed.

    Parameters
    ----------
    source : str, path or binary file object
        What `save_model` wrote: XGBoost's JSON, or LightGBM's text. It may hold up to 100 MB.

    Returns
    -------
    model : fitted classifier or regressor
        It predicts as the original does, and can be saved, explained and exported like any other
        model, but not fitted again. Its classes are 0, 1, 2 and so on.

    Examples
    --------
    This is a LightGBM file with one tree of one split.

    >>> import io
    >>> import engine
    >>> lines = (
    ...     "tree version=v4 num_tree_per_iteration=1 objective=regression feature_names=age "
    ...     "feature_infos=[18:90] tree_sizes=1 Tree=0 num_leaves=2 split_feature=0 threshold=40 "
    ...     "decision_type=2 left_child=-1 right_child=-2"
    ... ).split() + ["leaf_value=1.5 3", "end of trees"]
    >>> model = engine.import_model(io.BytesIO("\\n".join(lines).encode()))
    >>> model.predict([[25], [60]]).tolist()
    [1.5, 3.0]
    """
    saved = _read(read_content(source, MOST_BYTES, _check_size))
    class_count = saved.ensemble.loss.class_count
    classes = np.arange(class_count) if class_count else None
    kind = ImportedRegressor if classes is None else ImportedClassifier
    model = kind(n_estimators=len(saved.ensemble.rounds), saved=saved)
    model.ensemble_ = saved.ensemble
    return model.knowing(Schema(saved.columns, saved.named), classes)


def is_other_librarys_model(content: bytes) -> bool:
    """Tell whether a file begins as XGBoost's or LightGBM's models do, in any of their formats."""
    return bool(_MODEL_BEGINNING.match(content))


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"A model file may hold up to {MOST_BYTES >> 20} MB.")


def _read(content: bytes) -> ParsedModel:
    """Tell which library a file is from and parse it. Any fault becomes an `InputError`."""
    for first_bytes, description in _OTHER_FILES.items():
        if content.startswith(first_bytes):
            raise InputError(f"This file is {description}. {_HOW_TO_SAVE}")
    text = content.decode("utf-8-sig", "replace").lstrip()
    if not text.startswith(("{", "tree")):
        raise InputError(f"This is not a saved XGBoost or LightGBM model. {_HOW_TO_SAVE}")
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
        raise InputError(f"This is not a whole {library} model: {cause}. {_HOW_TO_SAVE}") from error
    return saved
