"""The host's settings, their defaults, and telling a host from the user's own computer.

The defaults on a host are safe in 1 GB. On the user's own computer the limits are lifted.
"""

import math
import os
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st
from threadpoolctl import threadpool_limits

from engine import InputError
from engine.data.reading.content import FILE_SUFFIXES
from engine.data.reading.limits import MAX_BYTES, MAX_ROWS, ReadingLimits
from engine.native import threads
from explorer.runtime import loopback, private_apis
from explorer.runtime.environment import LOCAL_VARIABLE
from explorer.runtime.host_settings import given_settings

# A run with nothing to fit ends sooner, and so reaches the browser in one piece.
_BATCH_SECONDS = 0.1


@dataclass(frozen=True)
class Host:
    """The limits in force. The host sets a field by the variable TREE_EXPLORER_<FIELD>."""

    tables: Path | None = None  # a folder of tables, offered beside the samples
    uploads: bool = True
    upload_mb: float = 10
    rows: float = 100_000  # the most rows in an upload
    trees: float = 200  # the most in an ensemble
    fit_seconds: float = 60  # the most processor time for one piece of work
    fits: float = 1  # how many long fits may run at once
    memory_mb: float = 200  # for cached results; uploads may take a quarter as much again
    peak_mb: float = 1024  # the most memory for the whole process
    is_local: bool = field(default=False, metadata={"fixed": True})

    @property
    def reading(self) -> ReadingLimits:
        """The limits on reading an upload.

        A compressed file may have no more cells than a text file of that size usually has.
        """
        size = int(self.upload_mb * 2**20)
        return ReadingLimits(size, 8 * size, int(self.rows), size // 4)

    @property
    def project_mb(self) -> int:
        """The size of the largest project, whose table takes a third more room than its file."""
        return min(math.ceil(self.upload_mb * 4 / 3) + 1, MAX_BYTES // 2**20)

    @property
    def table_files(self) -> dict[str, Path]:
        """The host's own tables, by file name."""
        files = sorted(self.tables.iterdir()) if self.tables else []
        return {
            file.name: file
            for file in files
            if file.suffix.lower() in FILE_SUFFIXES and not file.name.startswith(".")
        }


_LOCAL = Host(
    upload_mb=MAX_BYTES / 2**20,
    rows=MAX_ROWS,
    trees=math.inf,
    fit_seconds=math.inf,
    fits=math.inf,
    memory_mb=3000,
    peak_mb=math.inf,
    is_local=True,
)


def _has_a_screen() -> bool:
    return not st.get_option("server.headless")


def read_host() -> Host:
    """Return the settings in force.

    The app is local if no other computer can reach it, and either it has a screen or the
    `tree-explorer` command started it. A headless server on loopback is taken to be behind a proxy.
    """
    is_attended = os.environ.get(LOCAL_VARIABLE) == "1" or _has_a_screen()
    is_local = is_attended and loopback.serves_only_this_computer()
    names = [setting.name for setting in fields(Host) if not setting.metadata.get("fixed")]
    given = given_settings(names)
    settings = replace(_LOCAL if is_local else Host(), **given)
    if is_local or "peak_mb" in given:
        return settings
    return replace(settings, peak_mb=_default_peak_mb(settings))


def _default_peak_mb(settings: Host) -> float:
    """Return the memory that a host is assumed to have, in proportion to its other limits."""
    default = Host()
    scale = max(1, settings.upload_mb / default.upload_mb, settings.rows / default.rows)
    working_mb = (default.peak_mb - default.memory_mb) * scale
    return working_mb + max(settings.memory_mb, default.memory_mb)


@cache
def host() -> Host:
    """Return the settings in force. The first call reads them, and applies them to the server."""
    private_apis.forbid_address_lookup()
    private_apis.keep_menus_from_copying_state()
    private_apis.batch_messages(_BATCH_SECONDS)
    settings = read_host()
    # A widget's limit is checked only in the browser. This one is enforced by the server.
    private_apis.set_server_option(
        "server.maxUploadSize", settings.project_mb if settings.uploads else 0
    )
    if settings.is_local:
        loopback.accept_only_loopback_names()
    else:
        threads.use_one_thread()
        threadpool_limits(1)
    return settings


def check_visitor() -> None:
    """Refuse a visitor who reached a local app under another host name.

    Under `streamlit run`, the first connection is accepted before any of our code has run.
    """
    name = st.context.headers.get("Host")
    if host().is_local and name and not loopback.is_loopback(urlsplit(f"//{name}").hostname):
        raise InputError(
            "This app was started for its own computer, so open it at localhost. To serve others, "
            "start it as a host."
        )
