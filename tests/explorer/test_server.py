"""Who counts as local, and what the server asks of other hosts. No test opens a socket."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import streamlit as st
from streamlit import config
from streamlit.web.server.starlette.starlette_websocket import is_host_allowed

from explorer.runtime import hosting
from explorer.runtime.environment import LOCAL_VARIABLE
from tests.explorer.driving import notices, start
from tests.helpers import ROOT


@pytest.fixture
def options():
    """A function that sets options of Streamlit's server, for one test."""
    before = {
        name: config.get_option(f"server.{name}")
        for name in ("address", "allowedHosts", "headless")
    }

    def set_options(**given):
        for name, value in given.items():
            config.set_option(f"server.{name}", value)
        hosting.host.cache_clear()

    set_options(allowedHosts=[])
    yield set_options
    set_options(**before)


@pytest.mark.parametrize("by_command", [False, True])
@pytest.mark.parametrize(
    ("address", "allowed", "is_local"),
    [
        ("127.0.0.1", [], True),
        ("localhost", ["localhost"], True),
        ("::1", [], True),
        ("0.0.0.0", [], False),
        ("0.0.0.0", ["localhost"], False),
        ("::", [], False),
        (None, [], False),
        ("192.168.1.20", [], False),
        ("localhost.example.com", [], False),
        ("unix:///run/app.sock", [], False),
        ("127.0.0.1", ["trees.example.com"], False),
        ("127.0.0.1", ["*"], False),
    ],
)
def test_only_loopback_is_local(options, monkeypatch, by_command, address, allowed, is_local):
    monkeypatch.setenv(LOCAL_VARIABLE, "1" if by_command else "")
    options(address=address, allowedHosts=allowed, headless=by_command)
    found = hosting.read_host()
    assert (found.is_local, found.rows) == (is_local, 5_000_000 if is_local else 100_000)


def test_a_local_app_answers_only_to_loopback_names(options, monkeypatch):
    assert is_host_allowed("rebound.example.com:8501")
    for name in ("localhost:8501", "127.0.0.1:8501", "[::1]:8501"):
        monkeypatch.setattr(st, "context", SimpleNamespace(headers={"Host": name}))
        hosting.check_visitor()
        assert is_host_allowed(name)
    assert not is_host_allowed("rebound.example.com:8501")
    monkeypatch.setattr(st, "context", SimpleNamespace(headers={"Host": "rebound.example.com"}))
    app = start("data")
    assert "open it at localhost" in notices(app)[0]
    assert not (app.selectbox or app.text_input)


# The real command lines, up to the point where the server would listen.
_MOCKED_START = """
import json, runpy, sys
from streamlit import config, net_util
from streamlit.web import bootstrap
from streamlit.web.server import server_util

requests = []
net_util._make_blocking_http_get = lambda url, timeout: requests.append(url)
net_util.get_internal_ip = lambda: None

def in_place_of_serving(*_):
    bootstrap._print_url(False)
    at_start = len(requests)
    server_util.is_url_from_allowed_origins("https://elsewhere.example.com")
    print(json.dumps([at_start, len(requests), config.get_option("server.allowedHosts")]))

bootstrap.run = in_place_of_serving
module, *sys.argv[1:] = sys.argv[1:]
if module == "explorer.cli":
    from explorer.cli import main, serve
    serve._load_engine = lambda: None
    main()
runpy.run_module(module, run_name="__main__")
"""


def started(*command):
    """Return the requests made at the start and after a foreign connection, and allowed hosts."""
    env = {"STREAMLIT_SERVER_ADDRESS": "0.0.0.0", "STREAMLIT_SERVER_HEADLESS": "true"}
    line = [sys.executable, "-c", _MOCKED_START, *command]
    output = subprocess.check_output(line, cwd=ROOT, env=os.environ | env)
    return json.loads(output.splitlines()[-1])


def test_no_documented_start_asks_another_host_for_our_address():
    docker = json.loads((ROOT / "Dockerfile").read_text().rpartition("CMD")[2])
    assert docker[:2] == ["python", "-m"]
    assert started(*docker[2:]) == [0, 0, []]
    assert started("explorer.cli") == [0, 0, ["localhost", "127.0.0.1", "::1"]]
    assert started("streamlit", "run", "app.py")[0] == 0
    assert started("streamlit", "run", "app.py", "--logger.hideWelcomeMessage", "false")[0] > 0
