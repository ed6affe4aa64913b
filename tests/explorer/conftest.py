from functools import cache

import pytest
from streamlit.components.v2 import manifest_scanner

from engine import warmup
from explorer.cli import LOCAL_VARIABLE


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """So that the app under test starts no compiler of its own."""
    warmup.compile_all()


@pytest.fixture(scope="session", autouse=True)
def on_the_users_computer():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(LOCAL_VARIABLE, "1")
        yield


@pytest.fixture(scope="session", autouse=True)
def packages_scanned_once():
    """As a server does. Each `AppTest` would read every installed package's metadata again."""
    with pytest.MonkeyPatch.context() as patch:
        scan = cache(manifest_scanner.scan_component_manifests)
        patch.setattr(manifest_scanner, "scan_component_manifests", scan)
        yield
