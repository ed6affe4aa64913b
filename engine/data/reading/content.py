"""The bytes of a path or a file object, refused unread if there are too many."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from engine.data.reading.notes import quote
from engine.errors import InputError


@contextmanager
def opening(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    try:
        with Path(path).open("rb") as file:
            yield file
    except OSError as error:
        name = quote(Path(path).name or str(path))
        raise InputError(f"{name} cannot be opened: {error.strerror}.") from error


def read_content(source: Any, most: int, check_size: Callable[[int], None]) -> bytes:
    if isinstance(source, str | os.PathLike):
        with opening(source) as file:
            return read_content(file, most, check_size)
    if source.seekable():
        start = source.tell()
        check_size(source.seek(0, os.SEEK_END) - start)
        source.seek(start)
    content = source.read(-1 if source.seekable() else most + 1)
    check_size(len(content))
    # The mark says that pasted text is UTF-8, so that nothing has to be guessed.
    return content.encode("utf-8-sig", "replace") if isinstance(content, str) else content
