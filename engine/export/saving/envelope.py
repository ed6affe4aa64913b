"""The outer layer of every saved file: JSON that names its format and its version.

A file is decoded only into declared record types, and whatever is wrong with its content is
reported as an `InputError`.
"""

import codecs
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, get_args

import msgspec
import numpy as np

from engine.errors import InputError

Body = TypeVar("Body")

MAX_FILE_BYTES = 500 * 2**20
_PREFIX = "tree-explorer "
# JSON has no such numbers, so they are written as these strings.
_NOT_FINITE = {"nan", "inf", "-inf"}


class SavedRecord(msgspec.Struct, frozen=True):
    """The base class of every part of a saved file. Its fields' names are the file's keys."""


class _Header(SavedRecord, frozen=True):
    format: str = ""
    version: int = 0


@dataclass(frozen=True)
class FileFormat:
    """One kind of saved file, such as a model or a project, at its current version."""

    name: str
    version: int

    def written(self, body: Any) -> bytes:
        """Encode the record as the content of a file of this format."""
        whole = {"format": _PREFIX + self.name, "version": self.version, self.name: body}
        try:
            content = msgspec.json.encode(whole, enc_hook=_as_lists)
        except UnicodeError as error:
            raise InputError(f"A name or a value is not valid text: {error}.") from error
        self.check_size(len(content))
        return content

    def read(self, content: bytes, kind: type[Body]) -> Body:
        """Decode a file of this version, or of an earlier one, into the record `kind`."""
        self.version_of(content)
        content = content.removeprefix(codecs.BOM_UTF8)
        with self.checking():
            whole = msgspec.defstruct("Whole", [(self.name, kind)])
            return getattr(msgspec.json.decode(content, type=whole, dec_hook=_as_array), self.name)

    def version_of(self, content: bytes) -> int:
        """Return a file's version, or raise `InputError` if this release cannot read the file."""
        self.check_size(len(content))
        content = content.removeprefix(codecs.BOM_UTF8)
        if content.startswith(b"\x80"):
            raise InputError("This file is a pickle, which could run code and is never opened.")
        if not content[:1000].lstrip().startswith(b"{"):
            raise self._wrong_file_error("")
        with self.checking():
            header = _read_header(content)
            if header.format != _PREFIX + self.name:
                raise self._wrong_file_error(header.format)
            if header.version > self.version:
                raise InputError(
                    f"This {self.name} is in format version {header.version}, and this release "
                    f"reads up to version {self.version}. Upgrade Tree Explorer to open it."
                )
            require(header.version >= 1, "it has no version")
            return header.version

    def is_in(self, content: bytes) -> bool:
        """Tell from the first bytes whether a file claims this format, even if it is damaged."""
        return f'"{_PREFIX}{self.name}"'.encode() in content[:200] and b"{" in content[:8]

    def check_size(self, size: int) -> None:
        """Raise `InputError` if a file of this many bytes is too large."""
        if size > MAX_FILE_BYTES:
            raise InputError(f"A {self.name} file may hold up to {MAX_FILE_BYTES >> 20} MB.")

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Report any error that the file's content causes inside the block as a damaged file."""
        try:
            with np.errstate(all="ignore"):
                yield
        except InputError:
            raise
        except RecursionError as error:
            raise InputError(f"This {self.name} file is damaged: it nests too deeply.") from error
        except (ValueError, LookupError, TypeError, ArithmeticError, msgspec.MsgspecError) as error:
            cause = " ".join(str(error).split())[:200].rstrip(".")
            raise InputError(f"This {self.name} file is damaged: {cause}.") from error

    def _wrong_file_error(self, found: str) -> InputError:
        if found.startswith(_PREFIX):
            return InputError(
                f"This is a {found.removeprefix(_PREFIX)[:20]} file, not a {self.name}."
            )
        advice = " import_model opens XGBoost’s and LightGBM’s." if self.name == "model" else ""
        return InputError(f"This is not a {self.name} that Tree Explorer saved.{advice}")


def require(is_met: Any, otherwise: str) -> None:
    """Raise ValueError(otherwise) unless the condition, or every element of it, is true."""
    if not np.all(is_met):
        raise ValueError(otherwise)


def _read_header(content: bytes) -> _Header:
    try:
        return msgspec.json.decode(content, type=_Header)
    except msgspec.ValidationError:  # valid JSON, but some other program's
        return _Header()


def _as_lists(value: Any) -> Any:
    """Encode a NumPy array as nested lists, with text for the numbers that JSON lacks."""
    if not isinstance(value, np.ndarray | np.generic):
        raise NotImplementedError
    if value.dtype.kind != "f":
        return value.tolist()
    if not (is_finite := np.isfinite(value)).all():
        return np.where(is_finite, value.astype(object), value.astype(str).astype(object)).tolist()
    return value.tolist()


def _as_array(kind: Any, given: Any) -> Any:
    """Decode a field that is declared as `Floats` or `Ints`."""
    (dtype,) = get_args(get_args(kind)[-1])
    require(isinstance(given, list), "expected a list of numbers")
    found = np.array(given, object if _holds_text(given) else None)
    if found.dtype == object and dtype is np.float64:
        are_numbers = (c in _NOT_FINITE or type(c) in (int, float) for c in found.flat)
        found = found.astype(np.float64) if all(are_numbers) else found
    require(not found.size or np.can_cast(found.dtype, dtype), f"expected {dtype.__name__} numbers")
    return found.astype(dtype)


def _holds_text(given: list[Any]) -> bool:
    """Look for text in nested lists. NumPy would make every cell as wide as the longest text."""
    kinds = set(map(type, given))
    return str in kinds or (list in kinds and any(_holds_text(c) for c in given if type(c) is list))


def require_finite(*values: Any) -> None:
    """Raise ValueError unless all these numbers and arrays are finite."""
    for value in values:
        require(
            math.isfinite(value) if isinstance(value, float) else np.isfinite(value),
            "a value is not finite",
        )
