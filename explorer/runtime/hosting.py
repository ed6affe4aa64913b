"""What a host may set, and what holds if it sets nothing.

The defaults on a host are safe in 1 GB. On the user's own computer nothing is held back.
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
from engine.data.reading.large import TABLE_SUFFIXES
from engine.data.reading.limits import MAX_BYTES, MAX_ROWS, ReadingLimits
from engine.native import threads
from explorer.runtime import loopback, streamlit_internals
from explorer.runtime.environment import LOCAL_VARIABLE
from explorer.runtime.host_settings import given_settings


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
    peak_mb: float = 1024  # of the whole process
    is_local: bool = field(default=False, metadata={"fixed": True})

    @property
    def reading(self) -> ReadingLimits:
        """A packed file gets no more cells than a text file of that size would usually have."""
        size = int(self.upload_mb * 2**20)
        return ReadingLimits(size, 8 * size, int(self.rows), size // 4)

    @property
    def table_files(self) -> dict[str, Path]:
        files = sorted(self.tables.iterdir()) if self.tables else []
        return {f.name: f for f in files if f.suffix.lower() in TABLE_SUFFIXES and f.name[0] != "."}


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
    names = [own.name for own in fields(Host) if not own.metadata]
    given = given_settings(names)
    found = replace(_LOCAL if is_local else Host(), **given)
    return found if is_local or "peak_mb" in given else replace(found, peak_mb=_usual_peak(found))


def _usual_peak(own: Host) -> float:
    """A host that raises the other limits is taken to have memory in proportion."""
    usual = Host()
    scale = max(1, own.upload_mb / usual.upload_mb, own.rows / usual.rows)
    return (usual.peak_mb - usual.memory_mb) * scale + max(own.memory_mb, usual.memory_mb)


@cache
def host() -> Host:
    """Read once, and put into force."""
    streamlit_internals.forbid_address_lookup()
    found = read_host()
    # The server refuses a larger upload before it holds it; a widget's limit only asks nicely.
    streamlit_internals.set_server_option(
        "server.maxUploadSize", int(found.upload_mb) * found.uploads
    )
    if found.is_local:
        loopback.accept_only_loopback_names()
    else:
        threads.use_one_thread()
        threadpool_limits(1)
    return found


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
