"""What keeps the first compilation short. Only functions of a line or two are compiled here."""

import gc

import numba
import pytest
from numba.core import event, ir
from numba.core.analysis import dead_branch_prune
from numba.core.compiler import run_frontend

from engine import CARTRegressor
from engine.grow.exact import grower
from engine.native.jit import helper, inline
from engine.native.numba_internals import KernelCompiler


def test_a_helper_is_compiled_once_whoever_calls_it_and_only_inline_is_forced():
    @helper
    def shared(x):
        return x + 1

    @inline
    def expanded(x):
        return shared(x)

    @helper
    def called(x):
        return shared(x) + expanded(x)

    with event.install_recorder("numba:compile") as recorder:
        assert numba.njit(lambda x: called(x))(1) == 4
    compiled = [one.data["dispatcher"] for _, one in recorder.buffer if one.is_start][1:]
    forced = [
        (one.__name__, own.fndesc.inline) for one in compiled for own in one.overloads.values()
    ]
    assert sorted(forced) == [("called", False), ("expanded", True), ("shared", False)]


def test_the_garbage_collector_is_put_back_even_after_an_error():
    previous = gc.get_threshold()
    gc.set_threshold(12_345)
    try:
        with pytest.raises(numba.TypingError):
            numba.njit(pipeline_class=KernelCompiler)(lambda x: x.nothing)(1)
        assert gc.get_threshold()[0] == 12_345
    finally:
        gc.set_threshold(*previous)


@pytest.mark.parametrize(
    ("function", "callee"),
    [(grower._cut_column, "random_cut"), (grower._mark_by_threshold, "random_threshold")],
)
def test_cart_does_not_compile_the_code_of_extra_trees(function, callee):
    def callees(random_cuts):
        code = run_frontend(function)
        kinds = [
            numba.typeof(random_cuts if name == "random_cuts" else 0) for name in code.arg_names
        ]
        dead_branch_prune(code, kinds)
        steps = (step for block in code.blocks.values() for step in block.find_insts(ir.Assign))
        return {step.value.name for step in steps if isinstance(step.value, ir.Global)}

    model = CARTRegressor()
    settings = model.splitter(model.prepare([[0.0], [1.0]], [0.0, 1.0])).settings
    assert callee in callees(True)
    assert callee not in callees(settings.random_cuts)
