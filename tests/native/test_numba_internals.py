"""The private parts of numba that `numba_internals` relies on, and that nothing else uses any.

This file imports nothing from the engine, so that it still runs when the engine no longer imports.
"""

import ast
import importlib
import inspect
import re
from functools import reduce
from pathlib import Path

import numba
import pytest

ENGINE = Path(__file__).parents[2] / "engine"
INTERNALS = ENGINE / "native" / "numba_internals.py"
LIBRARIES = ("numba", "llvmlite", "pandas", "sklearn", "scipy", "numpy")

PRIVATE_NAMES = {
    "numba.core.config": ["CACHE_LOCATOR_CLASSES"],
    "numba.core.cpu": ["CPUTargetOptions._nrt", "CPUTargetOptions.no_cfunc_wrapper"],
    "numba.core.compiler": [
        "Compiler.define_pipelines",
        "Compiler.compile_extra",
        "Flags.forceinline",
    ],
    "numba.core.extending": ["_Intrinsic._register"],
    "numba.core.typed_passes": ["NopythonRewrites"],
    "numba.core.untyped_passes": ["InlineClosureLikes"],
    "numba.core.codegen": [
        "JITCodeLibrary._optimize_final_module",
        "JITCodeLibrary._finalize_final_module",
        "JITCodeLibrary._finalized",
        "JITCodeLibrary.codegen",
        "JITCPUCodegen.set_env",
    ],
    "numba.core.cgutils": [
        *sorted(set(re.findall(r"cgutils\.(\w+)", INTERNALS.read_text("utf-8")))),
        "_StructProxy._getvalue",
    ],
    "numba.core.base": [
        f"BaseContext.{name}"
        for name in ("make_array", "get_data_type", "pack_value", "unpack_value", "get_function")
    ],
    "numba.core.callconv": [
        f"CPUCallConv.{name}"
        for name in ("get_function_type", "get_arguments", "return_native_none", "call_function")
    ],
}


def moved(name):
    return f"numba {numba.__version__} has moved {name}. Update engine/native/{INTERNALS.name}."


@pytest.mark.parametrize(
    ("module", "name"),
    [(module, name) for module in PRIVATE_NAMES for name in PRIVATE_NAMES[module]],
)
def test_numba_still_has(module, name):
    try:
        reduce(getattr, name.split("."), importlib.import_module(module))
    except (ImportError, AttributeError):
        pytest.fail(moved(f"{module}.{name}"))


@pytest.mark.parametrize(
    ("module", "use"),
    [
        ("numba.core.codegen", "self._optimize_final_module()"),
        ("numba.core.codegen", "self._finalize_final_module()"),
        ("numba.core.codegen", "self._codegen ="),
        ("numba.core.typed_passes", "state.library is None"),
        ("numba.core.compiler", "pipeline.compile_extra("),
        ("numba.core.untyped_passes", "val.py_func"),
        ("numba.core.codegen", ".linkage = 'linkonce_odr'"),
        ("numba.core.caching", "._py_file"),
    ],
)
def test_numba_still_calls_what_the_engine_overrides(module, use):
    """An override that numba no longer calls would only make compiling slower, without an error."""
    assert use in inspect.getsource(importlib.import_module(module)), moved(f"`{use}` in {module}")


def private_imports(path):
    """List what a file imports from the libraries' `core` packages or under an underscore."""
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return [name for name in names if name.startswith(LIBRARIES) and re.search(r"\.(core|_)", name)]


def test_only_one_module_imports_private_parts_of_a_library():
    assert {path for path in ENGINE.rglob("*.py") if private_imports(path)} == {INTERNALS}
