"""The databases in which exported SQL is run."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import psycopg
import pytest


@pytest.fixture(scope="session")
def postgresql():
    """Start a private server, which listens only on a socket in its own folder."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not (initdb := next(filter(None, found), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).parent / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "--no-sync",
            "--auth=trust",
            "--username=tester",
            "--encoding=UTF8",
            "--no-locale",
        )
        run("pg_ctl", "start", "-o", f"-h '' -k {folder} -F", "-l", f"{folder}/log")
        try:
            yield lambda: psycopg.connect(
                host=folder, user="tester", dbname="postgres", autocommit=True
            )
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def database(request):
    """Yield each dialect's name with a connection to such a database."""
    connect = {"sqlite": lambda: sqlite3.connect(":memory:"), "duckdb": duckdb.connect}.get(
        request.param
    )
    with closing((connect or request.getfixturevalue("postgresql"))()) as connection:
        yield request.param, connection
