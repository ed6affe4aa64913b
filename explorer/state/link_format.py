"""What reading and writing links share: each page's models, and the packed parameters.

The names and values of parameters are public, and `docs/links.md` lists them.
"""

import base64
import binascii
import zlib
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import msgspec

from engine.models.registry import Role
from explorer.state import links
from explorer.state.preparation_steps import PreparationSteps
from explorer.state.workspace import DatabaseQuery, Filter, ReadingOverrides

Checked = TypeVar("Checked")

# By page title, the roles of the families that the `model` parameter can name on that page.
PAGE_ROLES: dict[str, tuple[Role, ...]] = {
    "Grow": ("tree",),
    "Prune": ("tree",),
    "Ensemble": ("ensemble",),
    "Compare": ("tree", "ensemble", "baseline"),
    "Apply": ("tree", "ensemble", "baseline"),
}
RACE_PAGE = "XGBoost vs LightGBM"
LEARN_PAGE = "Learn"
EXERCISE = "exercise"  # the parameter that holds one
# Released links name these views on a page that no longer has them. Each maps to its present page.
MOVED_VIEWS = {("Compare", "errors"): "Apply", ("Compare", "curves"): "Apply"}
# The parameters that say which table is open and what is predicted. Back never changes these.
TABLE_PARAMETERS = (
    *("table", "file", "rows", "noise", "data"),
    *("target", "task", "quantile", "exposure", "positive", "weights", "balanced"),
    *("seed", "holdout", "split", "split_by"),
    EXERCISE,
)
_MAX_UNPACKED_BYTES = 200_000
DECODING_ERRORS = (
    ValueError,
    TypeError,
    RecursionError,
    binascii.Error,
    zlib.error,
    msgspec.MsgspecError,
)


class DataParameter(msgspec.Struct, omit_defaults=True):
    """The `data` parameter: choices about a table that are too many for parameters of their own."""

    reading: ReadingOverrides | None = None
    query: DatabaseQuery | None = None
    steps: PreparationSteps = msgspec.field(default_factory=list)
    used: dict[str, bool] = msgspec.field(default_factory=dict)
    filters: list[Filter] = msgspec.field(default_factory=list)
    directions: dict[Literal["rise", "fall"], list[str]] = msgspec.field(default_factory=dict)


def packed(data: Any) -> str:
    """Return the data as compressed JSON, in characters that are safe in an address."""
    compressed = zlib.compress(msgspec.json.encode(data), 9)
    return base64.urlsafe_b64encode(compressed).decode().rstrip("=")


def unpacked(text: str, kind: Any) -> Any:
    """Decode what `packed` wrote as `kind`, or raise one of `DECODING_ERRORS`."""
    compressed = base64.urlsafe_b64decode(text + "==")
    content = zlib.decompressobj().decompress(compressed, _MAX_UNPACKED_BYTES)
    return msgspec.json.decode(content, type=kind)


def take_packed(name: str, kind: Any, check: Callable[[Any], Checked]) -> Checked | None:
    """Take a pending parameter that `packed` wrote, decode it as `kind`, and pass it to `check`.

    Returns what `check` does. If the parameter is absent, or is damaged and so refused, it is None.
    """
    if (text := links.pending_parameters().pop(name, None)) is None:
        return None
    try:
        return check(unpacked(text, kind))
    except DECODING_ERRORS:
        links.refuse(name, text)
        return None
