"""What applies to every test: markers, and rarer garbage collection."""

import gc

import pytest

# The allocations between two collections. Imports and fits make many objects and little garbage.
GC_THRESHOLD = 200_000


def pytest_configure():
    gc.set_threshold(GC_THRESHOLD)


def pytest_collection_modifyitems(items):
    """Mark each test that needs a browser or a database server, by the fixtures that it uses."""
    for item in items:
        dialect = getattr(item, "callspec", None) and item.callspec.params.get("database")
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
        if "postgresql" in item.fixturenames or dialect in ("duckdb", "postgresql"):
            item.add_marker(pytest.mark.database)


def pytest_collection_finish():
    """Freeze the imported libraries, which every full collection would otherwise walk."""
    gc.freeze()


@pytest.fixture(scope="module", autouse=True)
def survivors_frozen():
    """Freeze what a file's tests leave in caches, for the same reason."""
    yield
    gc.collect()
    gc.freeze()
