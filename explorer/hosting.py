"""What a host may set, through environment variables, and what holds if it sets nothing.

The defaults on a host are safe in 1 GB. On the user's own computer nothing is held back.
"""

import math
import os
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit import config, net_util
from threadpoolctl import threadpool_limits

from engine import InputError
from engine.data.reading.large import TABLE_SUFFIXES
from engine.data.reading.limits import MAX_BYTES, MAX_ROWS, Limits
from engine.native import threads
from explorer.cli import LOCAL_VARIABLE

_PREFIX = "TREE_EXPLORER_"
_YES_OR_NO = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}


@dataclass(frozen=True)
class Host:
    tables: Path | None = None  # a folder, offered beside the samples
    uploads: bool = True
    upload_mb: float = 10
    rows: float = 100_000  # of an upload
    trees: float = 200
    fit_seconds: float = 60
    fits: float = 1  # that have run for over three seconds, at one time
    memory_mb: float = 200  # for results; uploads may take a quarter as much again
    is_local: bool = field(default=False, metadata={"fixed": True})

    @property
    def reading(self) -> Limits:
        """A packed file gets no more cells than a text file of that size would usually have."""
        size = int(self.upload_mb * 2**20)
        return Limits(size, 8 * size, int(self.rows), size // 4)

    @property
    def table_files(self) -> dict[str, Path]:
        files = sorted(self.tables.iterdir()) if self.tables else []
        return {f.name: f for f in files if f.suffix.lower() in TABLE_SUFFIXES and f.name[0] != "."}


_LOCAL = Host(None, True, MAX_BYTES / 2**20, MAX_ROWS, math.inf, math.inf, math.inf, 3000, True)


def _value(name: str, text: str) -> Any:
    value: Any
    wanted = "a whole number from 1"
    if name == "tables":
        value, wanted = Path(text) if Path(text).is_dir() else None, "a folder"
    elif name == "uploads":
        value, wanted = _YES_OR_NO.get(text.lower()), "on or off"
    else:
        value = int(text) if text.isdecimal() and int(text) else None
    if value is None:
        raise InputError(f"The host’s {_PREFIX}{name.upper()} must be {wanted}.")
    return value


def _has_a_screen() -> bool:
    return not st.get_option("server.headless")


def read_host() -> Host:
    """A server with no screen is a host, unless the `tree-explorer` command started it."""
    is_local = bool(os.environ.get(LOCAL_VARIABLE)) or _has_a_screen()
    names = (own.name for own in fields(Host) if not own.metadata)
    given = {name: os.environ.get(_PREFIX + name.upper(), "").strip() for name in names}
    return replace(
        _LOCAL if is_local else Host(), **{n: _value(n, t) for n, t in given.items() if t}
    )


@cache
def host() -> Host:
    """Read once, and put into force."""
    found = read_host()
    # The server refuses a larger upload before it holds it; a widget's limit only asks nicely.
    config.set_option("server.maxUploadSize", int(found.upload_mb) * found.uploads)
    # To judge a request from a strange origin, Streamlit would ask a web service for our address.
    vars(net_util)["get_external_ip"] = lambda: None
    if not found.is_local:
        threads.share_cores()
        threadpool_limits(1)
    return found
