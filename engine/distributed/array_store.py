"""Where a holder keeps its arrays: in memory, or in a temporary folder."""

import tempfile
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.errors import InputError


class Cupboard:
    def __init__(self) -> None:
        self._arrays: dict[Hashable, Any] = {}

    def put(self, name: Hashable, array: NDArray[Any]) -> None:
        self._arrays[name] = array

    def look(self, name: Hashable) -> NDArray[Any]:
        """What is changed in it may or may not be kept."""
        return self._arrays[name]

    def take(self, name: Hashable) -> NDArray[Any]:
        return self._arrays.pop(name)

    @contextmanager
    def editing(self, name: Hashable) -> Iterator[NDArray[Any]]:
        yield self._arrays[name]


class _OnDisk(Cupboard):
    """Files are mapped only to be read: writing through a map to a full disk ends the process."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._paths = (folder / str(number) for number in count())

    def put(self, name: Hashable, array: NDArray[Any]) -> None:
        path = self._arrays[name][0] if name in self._arrays else next(self._paths)
        with path.open("r+b" if name in self._arrays else "wb") as file:
            file.write(np.ascontiguousarray(array).data)
        self._arrays[name] = path, array.dtype, array.shape

    def look(self, name: Hashable) -> NDArray[Any]:
        path, dtype, shape = self._arrays[name]
        return (
            np.asarray(np.memmap(path, dtype, "c", shape=shape))
            if all(shape)
            else np.empty(shape, dtype)
        )

    def _read(self, name: Hashable) -> NDArray[Any]:
        path, dtype, shape = self._arrays[name]
        return np.fromfile(path, dtype).reshape(shape)

    def take(self, name: Hashable) -> NDArray[Any]:
        array = self._read(name)
        self._arrays.pop(name)[0].unlink()
        return array

    @contextmanager
    def editing(self, name: Hashable) -> Iterator[NDArray[Any]]:
        yield (array := self._read(name))
        self.put(name, array)


@contextmanager
def on_disk() -> Iterator[Cupboard]:
    """The folder goes however the block ends."""
    try:
        with tempfile.TemporaryDirectory(prefix="tree-explorer-") as folder:
            yield _OnDisk(Path(folder))
    except OSError as error:
        where = tempfile.tempdir or "a temporary folder"
        raise InputError(
            f"The rows cannot be kept in {where}: {error.strerror}. A fit needs about 9 bytes "
            "there for each cell. Make room, or point TMPDIR at another disk."
        ) from error
