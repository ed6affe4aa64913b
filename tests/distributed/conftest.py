"""The fixture that makes small tables take the paths of large ones."""

import tempfile

import pytest

from engine.data.reading import large, pieces
from engine.distributed import worker


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Make pieces, chunks and samples small. Yield the temporary folder, which must end empty."""
    monkeypatch.setattr(pieces, "PIECE_BYTES", 12_000)
    monkeypatch.setattr(worker, "CHUNK_BYTES", 60_000)
    monkeypatch.setattr(large, "SAMPLE_ROWS", 400)
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.iterdir()) == []
