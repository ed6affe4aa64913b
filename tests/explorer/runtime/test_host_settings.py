"""Reading the host's settings from secrets and from the environment."""

import os
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
import streamlit as st
from streamlit import config
from streamlit.runtime.secrets import Secrets

from engine import InputError
from explorer.runtime.hosting import read_host


@pytest.fixture
def with_secrets(tmp_path, monkeypatch):
    """Reads the settings as a server with this secrets.toml would."""
    path, usual = tmp_path / "secrets.toml", config.get_option("secrets.files")
    config.set_option("secrets.files", [str(path)])
    monkeypatch.setattr(Secrets, "_maybe_install_file_watchers", lambda _: None)

    def read(text, **variables):
        path.write_text(text)
        monkeypatch.setattr(st, "secrets", Secrets())
        with mock.patch.dict(os.environ, variables):
            st.secrets.load_if_toml_exists()
            return read_host()

    yield read
    config.set_option("secrets.files", usual)


@pytest.mark.parametrize(
    "text",
    [
        "UPLOADS = false",
        "uploads = false",
        "TREE_EXPLORER_UPLOADS = false",
        "tree-explorer-uploads = 0",
        'TREE_EXPLORER_UPLOADS = "No"',
        "UPLOADS = ' OFF '",
        "[tree_explorer]\nuploads = false",
        "[database]\nrows = 3\nTREE_EXPLORER_UPLOADS = false",
    ],
)
def test_uploads_are_turned_off_however_it_is_written(with_secrets, text):
    usual = with_secrets("")
    assert usual.uploads
    assert with_secrets(text, TREE_EXPLORER_UPLOADS="on") == replace(usual, uploads=False)


@pytest.mark.parametrize("name", ["upload_mb", "rows", "trees", "fit_seconds", "fits", "memory_mb"])
def test_every_number_in_every_form(with_secrets, name):
    variable = f"TREE_EXPLORER_{name.upper()}"
    for value in ("2000", "2_000", "2000.0", "2e3", '"2000"', '"2,000"'):
        assert getattr(with_secrets(f"{name} = {value}"), name) == 2000
        assert getattr(with_secrets("", **{variable: value}), name) == 2000
    for value in ("true", "0", "-1", "2.5", "inf", "nan", "[2]", "{a = 1}", '"2.000"', '"2 MB"'):
        with pytest.raises(InputError, match=f"{variable} must be a whole number"):
            with_secrets(f"{name} = {value}")


def test_folders(with_secrets, tmp_path):
    assert with_secrets(f"tables = '{tmp_path}'").tables == Path(tmp_path)
    assert with_secrets(f"TREE_EXPLORER_CACHE = '{tmp_path}'").tables is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("UPLOADS = False", "cannot be read as TOML"),
        ("UPLOADS = off", "cannot be read as TOML"),
        ("UPLOADS = 2", "UPLOADS must be on or off"),
        ("UPLOADS = [false]", "UPLOADS must be on or off"),
        ("TABLES = true", "TABLES must be a folder"),
        ("TREE_EXPLORER_UPLOAD = false", "TREE_EXPLORER_UPLOAD is no setting"),
        ("[tree_explorer]\nmax_rows = 5", "TREE_EXPLORER_MAX_ROWS is no setting"),
        ("uploads = true\nUPLOADS = false", "UPLOADS is set twice"),
        ("CACHE = '/somewhere'", "TREE_EXPLORER_CACHE must be text, under that very name"),
    ],
)
def test_what_cannot_be_understood_is_named(with_secrets, text, message):
    with pytest.raises(InputError, match=message):
        with_secrets(text)


def test_a_misspelt_variable_is_named_but_an_orchestrators_is_left_alone(with_secrets):
    with pytest.raises(InputError, match="TREE_EXPLORER_UPLOAD is no setting"):
        with_secrets("", TREE_EXPLORER_UPLOAD="off")
    added = {"TREE_EXPLORER_PORT": "8501", "TREE_EXPLORER_SERVICE_HOST": "a", "ROWS": "5"}
    assert with_secrets("", **added) == with_secrets("")
