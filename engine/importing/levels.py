"""Matching a table's cells to the levels of an imported model, whose file may not name them all.

A file knows a category's levels in one of three ways: by their names, only as the codes 0, 1, 2,
or by names that it does not tie to a column. In the last two cases a pandas categorical can supply
what is lacking, and any other input is taken as codes or refused.
"""

import hashlib
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import pandas as pd
from pandas.api import types

from engine.data.cells.numbers import looks_like_number
from engine.data.cells.reader import CellReader
from engine.data.encoding import encode_column
from engine.data.frames import columns_of
from engine.data.reading.notes import examples, quote
from engine.errors import InputError
from engine.importing.parsed_model import ParsedModel
from engine.native.arrays import Floats


def names_digest(offsets: Sequence[int], text: bytes) -> str:
    """Return a fingerprint of a category's level names as XGBoost stores them."""
    return hashlib.sha256(repr(list(offsets)).encode() + text).hexdigest()


def _possible_digests(names: Sequence[str]) -> set[str]:
    """Return the fingerprints that a file could have for these names.

    There are two, since XGBoost 3.1 and 3.2 count a name's characters instead of its bytes.
    """
    encoded = [name.encode() for name in names]
    digests = set()
    for lengths in (map(len, names), map(len, encoded)):
        offsets = list(accumulate(lengths, initial=0))
        digests.add(names_digest(offsets, b"".join(encoded)[: offsets[-1]]))
    return digests


def code_reader(model: ParsedModel, index: int) -> CellReader:
    """Return a reader that takes a column's cells as the library's own numbers or codes."""
    column = model.columns[index]
    if column.scale != "category":
        missing_values = model.schema.readers[index].missing_values
        return CellReader(column.name, "number", missing_values=missing_values)
    # To XGBoost an unknown code is a level outside every subset, and to LightGBM a missing value.
    codes = tuple(map(str, range(len(column.levels))))
    other = codes[-1] if model.library == "XGBoost" else None
    return CellReader(column.name, "code", codes, other_level=other)


def cell_reader(model: ParsedModel, index: int) -> CellReader:
    """Return a reader that takes a column's cells by their names, if the file has those."""
    column = model.columns[index]
    if model.reads_labels:
        return model.schema.readers[index]
    if index in model.coded or not column.levels:
        return code_reader(model, index)
    takes_codes = bool(model.level_lists)
    return CellReader(column.name, column.scale, column.levels, takes_codes=takes_codes)


def check_levels_are_assigned(model: ParsedModel) -> None:
    """Refuse to take numbers for codes where they could be a category's labels."""
    assigned = {column.levels for column in model.columns}
    for levels in model.level_lists if model.undecided else ():
        are_codes = levels == tuple(map(str, range(len(levels))))
        if levels not in assigned and not are_codes and any(map(looks_like_number, levels)):
            names = examples(model.columns[index].name for index in sorted(model.undecided))
            raise InputError(
                f"LightGBM’s file does not say which of {names} has the levels {examples(levels)}. "
                "The model can therefore predict only for a DataFrame with the categoricals that "
                "it was fitted to, or for an array of codes."
            )


def encode_frame(model: ParsedModel, frame: pd.DataFrame, warn: bool) -> Floats:
    """Encode a frame that has the model's columns in their order."""
    columns = columns_of(frame)
    lists = _lists_of_undecided(model, columns)
    encoded = []
    for index, values in enumerate(columns):
        reader, is_given_codes = cell_reader(model, index), True
        if index in lists:
            by_name = CellReader(reader.name, "category", lists[index])
            values = pd.Series(encode_column(by_name, values, warn))
        elif _stands_for_codes(reader, values):
            _check_categories(model, index, values.cat.categories)
            values = values.cat.codes.where(values.notna())
        else:
            is_given_codes = False
        encoded.append(encode_column(reader, values, warn and not is_given_codes))
    return np.array(encoded).T


def _lists_of_undecided(model: ParsedModel, columns: list[pd.Series]) -> dict[int, tuple[str, ...]]:
    """Give the file's lists of levels to the frame's categories in turn, as LightGBM does."""
    if not model.undecided:
        return {}
    is_named = [
        cell_reader(model, index).scale in ("category", "ordinal") for index in range(len(columns))
    ]
    categories = [
        index for index, values in enumerate(columns) if is_named[index] or _holds_labels(values)
    ]
    if len(categories) != len(model.level_lists):
        check_levels_are_assigned(model)
        return {}
    pairs = zip(categories, model.level_lists, strict=True)
    return {index: levels for index, levels in pairs if not is_named[index]}


def _holds_labels(values: pd.Series) -> bool:
    """Tell whether a column is a pandas categorical, or has text that is not numbers."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return True
    can_read = CellReader("", "number").can_read
    return not (types.is_numeric_dtype(values) or all(map(can_read, values.unique())))


def _stands_for_codes(reader: CellReader, values: pd.Series) -> bool:
    """Tell whether a pandas categorical is meant by its codes, since the model has no names."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return False
    are_numbers = types.is_numeric_dtype(values.cat.categories) and not values.cat.ordered
    return reader.scale == "code" or (reader.scale == "number" and not are_numbers)


def _check_categories(model: ParsedModel, index: int, categories: pd.Index) -> None:
    """Refuse a categorical whose codes cannot be those of training, such as a later batch's."""
    column = model.columns[index]
    if index in model.name_digests:
        is_same = model.name_digests[index] in _possible_digests(list(map(str, categories)))
    else:
        # With XGBoost the last level is no category: it stands for every higher code.
        least = len(column.levels) - 1 if model.library == "XGBoost" else len(column.levels)
        is_same = len(categories) >= least
    if index in model.undecided or not is_same:
        raise InputError(
            f"The model knows the levels of {quote(column.name)} only as codes, and these are not "
            "the categories that it was fitted to. Give the column all of those, in their order."
        )
