"""Where a worker keeps its arrays: in memory, or in a temporary folder."""

import math
import tempfile
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from engine.errors import InputError


class ArrayStore:
    """Keeps arrays by key, in memory."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, Any] = {}
        self._buffers: dict[Hashable, NDArray[Any]] = {}

    def buffer(self, key: Hashable, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """Return an array to overwrite, which may share memory with the last one under this key.

        Dask's workers hand freed memory back at once, and touching new memory is slow.
        """
        if key not in self._buffers or self._buffers[key].size < math.prod(shape):
            self._buffers[key] = np.empty(math.prod(shape), dtype)
        return self._buffers[key][: math.prod(shape)].reshape(shape)

    def put(self, key: Hashable, array: NDArray[Any]) -> None:
        """Store an array, in place of any that has this key."""
        self._entries[key] = array

    def get(self, key: Hashable) -> NDArray[Any]:
        """Return the array for reading.

        Use `editing` to change it, since a store on disk keeps no other writes.
        """
        return self._entries[key]

    def pop(self, key: Hashable) -> NDArray[Any]:
        """Remove the array from the store, and return it."""
        return self._entries.pop(key)

    @contextmanager
    def editing(self, key: Hashable) -> Iterator[NDArray[Any]]:
        """Yield the array, and keep the changes that are made to it."""
        yield self._entries[key]


class _DiskArrayStore(ArrayStore):
    """Keeps each array in a file, and only its path, type and shape in memory.

    Files are memory-mapped only for reading, since writing through a map to a full disk would end
    the process.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._new_paths = (folder / str(number) for number in count())

    def buffer(self, key: Hashable, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        return np.empty(shape, dtype)

    def put(self, key: Hashable, array: NDArray[Any]) -> None:
        exists = key in self._entries
        path = self._entries[key][0] if exists else next(self._new_paths)
        with path.open("r+b" if exists else "wb") as file:
            file.write(np.ascontiguousarray(array).data)
        self._entries[key] = path, array.dtype, array.shape

    def get(self, key: Hashable) -> NDArray[Any]:
        path, dtype, shape = self._entries[key]
        if not all(shape):  # an empty file cannot be mapped
            return np.empty(shape, dtype)
        return np.asarray(np.memmap(path, dtype, "c", shape=shape))

    def pop(self, key: Hashable) -> NDArray[Any]:
        array = self._read(key)
        self._entries.pop(key)[0].unlink()
        return array

    @contextmanager
    def editing(self, key: Hashable) -> Iterator[NDArray[Any]]:
        array = self._read(key)
        yield array
        self.put(key, array)

    def _read(self, key: Hashable) -> NDArray[Any]:
        path, dtype, shape = self._entries[key]
        return np.fromfile(path, dtype).reshape(shape)


@contextmanager
def temporary_disk_store() -> Iterator[ArrayStore]:
    """Yield a store in a temporary folder, which is deleted however the block ends."""
    try:
        with tempfile.TemporaryDirectory(prefix="tree-explorer-") as folder:
            yield _DiskArrayStore(Path(folder))
    except OSError as error:
        where = tempfile.tempdir or "a temporary folder"
        raise InputError(
            f"The rows cannot be kept in {where}: {error.strerror}. A fit needs about 9 bytes "
            "there for each cell. Make room, or point TMPDIR at another disk."
        ) from error
