"""The decorators that compile kernels, and the folder that keeps the compiled code.

Kernels allocate nothing: Python hands them every buffer. That lets numba leave out reference
counting, which otherwise dominates in small nodes and slows compilation.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE_VARIABLE = "TREE_EXPLORER_CACHE"
_KERNEL_PACKAGES = ("native", "data", "tree", "grow", "boosting", "splines")
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def sources_digest(engine_folder: Path) -> str:
    """numba notices a change only in a kernel's own file, so the cache is keyed on them all."""
    processor = numba.config.CPU_NAME or binding.get_host_cpu_name()
    digest = hashlib.sha256(f"{numba.__version__} {processor}".encode())
    for package in _KERNEL_PACKAGES:
        for source in sorted((engine_folder / package).glob("*.py")):
            digest.update(source.read_bytes())
    # numba keeps each install apart anyway; a folder of its own can be marked as complete.
    digest.update(os.fsencode(engine_folder) + os.fsencode(os.__file__))
    return digest.hexdigest()[:16]


@cache
def cache_folder() -> Path:
    root = os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("tree-explorer")
    name = f"kernels-{sources_digest(Path(__file__).parents[1])}"
    folder = Path(root) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        # Private to this run: compiled code must never be loaded from where others can write.
        compiled, folder = folder, Path(tempfile.mkdtemp(prefix="tree-explorer-")) / name
        folder.mkdir()
        # numba reads only from a folder that it can write, so a read-only image's is copied.
        for path in compiled.rglob("*") if os.access(compiled, os.R_OK) else ():
            copy = folder / path.relative_to(compiled)
            copy.mkdir() if path.is_dir() else copy.write_bytes(path.read_bytes())
    return folder


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL and is cached on disk."""
    # numba reads the setting while decorating; put it back for the host program's own kernels.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = previous


class _Unemitted(JITCodeLibrary):
    """A helper's code, left as it is until a kernel takes it in.

    numba would optimise and assemble it again at every level of calls, for half of its time.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Once it is finished, numba asks only for a place in the machine code, which has none."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _HelperCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Unemitted(
            self.state.targetctx.codegen(), self.state.func_id.func_name
        )
        return super().define_pipelines()


_HELPING = _OPTIONS | {"pipeline_class": _HelperCompiler}


def helper(function: Function) -> Function:
    """Compile a function into the kernels that call it."""
    return cast(Function, register_jitable(**_HELPING)(function))


def inline(function: Function) -> Function:
    """A helper for inner loops, always expanded in place."""
    return cast(Function, register_jitable(forceinline=True, **_HELPING)(function))


def slicer(function: Function) -> Function:
    """A helper that returns part of an array, which numba allows only if it pastes the body in."""
    return cast(Function, numba.njit(inline="always")(function))


def parallel(function: Function) -> Function:
    """A helper with a `prange`."""
    return cast(Function, register_jitable(parallel=True, **_OPTIONS | {"_nrt": True})(function))
