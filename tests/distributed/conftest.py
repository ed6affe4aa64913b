import tempfile

import pytest

from engine.data.reading import large, pieces
from engine.distributed import worker


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Small pieces, chunks and samples; and the temporary folder, which must be left empty."""
    monkeypatch.setattr(pieces, "PIECE_BYTES", 12_000)
    monkeypatch.setattr(worker, "CHUNK_BYTES", 60_000)
    monkeypatch.setattr(large, "SAMPLE_ROWS", 400)
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.iterdir()) == []
