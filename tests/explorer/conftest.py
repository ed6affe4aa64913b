import pytest

from engine import warmup


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """So that the app under test starts no compiler of its own."""
    warmup.compile_all()
