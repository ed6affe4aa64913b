"""The folder that keeps compiled kernels.

numba notices a change only in a kernel's own file, and recompiles for any change there. This cache
is instead named after the code of every package that has kernels. A change to a callee in another
file therefore recompiles, and a change to a comment, a docstring or the layout does not.
"""

import ast
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import numba
import platformdirs
from llvmlite import binding

from engine.native.numba_internals import LocatorBase

CACHE_VARIABLE = "TREE_EXPLORER_CACHE"
KERNEL_PACKAGES = ("native", "data", "tree", "grow", "boosting", "splines")

_DIGEST_LENGTH = 16


def kernel_sources(engine_folder: Path) -> list[Path]:
    """List the files that may hold compiled code. Those that read tables hold none."""
    found = (path for name in KERNEL_PACKAGES for path in (engine_folder / name).rglob("*.py"))
    return sorted(path for path in found if path.parent.name not in ("reading", "cells"))


def _digest(engine_folder: Path, content_of: Callable[[Path], bytes]) -> str:
    """Hash the kernel sources, together with the numba, the processor and the Python in use."""
    processor = numba.config.CPU_NAME or binding.get_host_cpu_name()
    digest = hashlib.sha256(f"{numba.__version__} {processor} {sys.version}".encode())
    for source in kernel_sources(engine_folder):
        digest.update(source.relative_to(engine_folder).as_posix().encode() + content_of(source))
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _code_of(source: Path) -> bytes:
    """Return a file's syntax tree without its docstrings. Comments are no part of the tree."""
    tree = ast.parse(source.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.dump(tree).encode()


def sources_digest(engine_folder: Path) -> str:
    """Return a digest of all that decides what the kernels compile to."""
    return _digest(engine_folder, _code_of)


def _remembered_digest(engine_folder: Path, root: Path) -> str:
    """Return `sources_digest`, which is slow and so is cached under a digest of the raw bytes."""
    memo = root / f"sources-{_digest(engine_folder, Path.read_bytes)}"
    with suppress(OSError):
        if len(digest := memo.read_text("ascii")) == _DIGEST_LENGTH:
            return digest
    digest = sources_digest(engine_folder)
    with suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
        memo.write_text(digest, "ascii")
    return digest


@cache
def cache_folder() -> Path:
    """Return a folder for this code's compiled kernels that can be written."""
    root = Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("tree-explorer"))
    folder = root / f"kernels-{_remembered_digest(Path(__file__).parents[1], root)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return _private_copy(folder.name, folder.iterdir() if os.access(folder, os.R_OK) else ())
    return folder


def _private_copy(name: str, files: Iterable[Path]) -> Path:
    """Copy a read-only image's kernels to a folder that no other user can write."""
    folder = Path(tempfile.mkdtemp(prefix="tree-explorer-")) / name
    folder.mkdir()
    for path in files:
        (folder / path.name).write_bytes(path.read_bytes())
    return folder


class CacheLocator(LocatorBase):
    """Tells numba where a kernel's compiled code lies. It has the methods of numba's locators."""

    def __init__(self, module: str, source: str) -> None:
        super().__init__(source)
        self._module = module

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> Self:
        return cls(function.__module__, source)

    def ensure_cache_path(self) -> None:
        cache_folder().mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> str:
        """The folder's name already says which code it holds."""
        return cache_folder().name

    def get_disambiguator(self) -> str:
        return self._module
