"""Every use of numba's private API. No other module may reach into `numba.core`.

There are three uses: compiler options that are not documented, compilers that do less work than
numba's, and the code generation behind `intrinsics` and `team`. A release of numba may move any
of them, so `requirements.txt` allows one minor version, and `tests/native/test_numba_internals.py`
names what has moved.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.extending import _Intrinsic
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import intrinsic

# Leave out reference counting (numba's runtime, NRT) and the wrapper for calls from C.
LEAN_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True}
# These passes are for local functions, comprehensions and arithmetic on whole arrays, which helpers
# do not have.
_UNNEEDED_PASSES = InlineClosureLikes, NopythonRewrites
# The allocations between two garbage collections. Compiling makes very many objects and little
# garbage, so collecting seldom is faster.
_GC_THRESHOLD = 200_000


@contextmanager
def using_cache_locator(locator: type) -> Iterator[None]:
    """Let `locator` say where the functions that are decorated in this block are cached.

    The setting is put back afterwards, since the host program may have numba code of its own.
    """
    previous = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = f"{locator.__module__}.{locator.__name__}"
    try:
        yield
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = previous


class LocatorBase:
    """The private attribute that numba expects of a cache locator."""

    def __init__(self, source: str) -> None:
        self._py_file = source  # numba reads this to warn of a kernel that cannot be cached


class _KernelLibrary(JITCodeLibrary):
    """Tells LLVM that only this kernel calls its helpers.

    LLVM then drops the arguments that a helper does not use, which are most of a named tuple's.
    """

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                function.linkage = binding.Linkage.internal
        super()._optimize_final_module()


class KernelCompiler(Compiler):
    """numba's usual compiler, with a `_KernelLibrary` and fewer garbage collections."""

    def define_pipelines(self) -> Any:
        self.state.library = _KernelLibrary(
            self.state.targetctx.codegen(), self.state.func_id.func_name
        )
        self.state.library.enable_object_caching()
        return super().define_pipelines()

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        # numba's compiler lock is held here, so no other kernel changes the threshold meanwhile.
        previous = gc.get_threshold()
        gc.set_threshold(_GC_THRESHOLD)
        try:
            return super().compile_extra(func)
        finally:
            gc.set_threshold(*previous)


class _DeferredLibrary(JITCodeLibrary):
    """Holds a helper's LLVM code without optimising it or turning it into machine code.

    The kernel that calls the helper does both. numba would otherwise repeat them at every level of
    calls, which takes about half of its compile time.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Ignore `set_env` on a finished library, which has no machine code to set it in."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class HelperCompiler(Compiler):
    """numba's usual compiler without `_UNNEEDED_PASSES`, writing into a `_DeferredLibrary`."""

    def define_pipelines(self) -> Any:
        self.state.library = _DeferredLibrary(
            self.state.targetctx.codegen(), self.state.func_id.func_name
        )
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0] not in _UNNEEDED_PASSES]
        pipeline.finalize()
        return [pipeline]


class InlineCompiler(HelperCompiler):
    """Compiles a helper that is always expanded in its callers.

    numba's `forceinline` option would pass to every function that this one calls, and numba
    compiles a function again for each set of options that its callers have. Here the flag is set
    after numba has copied the options for the callees, so they never see it.
    """

    def define_pipelines(self) -> Any:
        self.state.flags.forceinline = True
        return super().define_pipelines()


def pasted_into_callers(function: Any) -> Any:
    """Mark a plain function as numba marks one that it pastes in before it infers types."""
    function.targetoptions, function.py_func = {"inline": "always"}, function
    return function


def intrinsic_or(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like `intrinsic`, whose result calls `plain` when Python calls it."""

    class WithPlainForm(_Intrinsic):
        __call__ = staticmethod(plain)

    def decorate(definition: Callable[..., Any]) -> Any:
        made = WithPlainForm(definition.__name__, definition)
        made._register()
        return made

    return decorate


def data_pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """Generate the address of an array's first element."""
    return context.make_array(array_type)(context, builder, array).data


def element_pointer(context: Any, builder: Any, kinds: Any, array: Any, place: Any) -> Any:
    """Generate the address of `array[place]`. `kinds` are the numba types of those two."""
    view = context.make_array(kinds[0])(context, builder, array)
    parts = zip(cgutils.unpack_tuple(builder, place), kinds[1], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    return cgutils.get_item_pointer(context, builder, kinds[0], view, index, wraparound=False)


def with_constant_width(context: Any, builder: Any, array_type: Any, array: Any, width: int) -> Any:
    """Generate the same two-dimensional array, with a constant for its number of columns."""
    view = context.make_array(array_type)(context, builder, array)
    view.shape = builder.insert_value(view.shape, cgutils.intp_t(width), 1)
    return view._getvalue()


def array_at(context: Any, builder: Any, flat_type: Any, data: Any, length: Any, size: Any) -> Any:
    """Generate a one-dimensional array of `length` items of `size` bytes, at the address `data`."""
    flat = context.make_array(flat_type)(context, builder)
    context.populate_array(
        flat, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None
    )
    return flat._getvalue()


def as_one_run(context: Any, builder: Any, array_type: Any, flat_type: Any, array: Any) -> Any:
    """Generate a one-dimensional view of a contiguous array."""
    view = context.make_array(array_type)(context, builder, array)
    return array_at(context, builder, flat_type, view.data, view.nitems, view.itemsize)


def llvm_function(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    """Declare one of LLVM's own functions in the module that is being generated."""
    return cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, arguments), name)


# A task is called with a block's number, the number of blocks, and the address of its arguments.
_TASK_ARGUMENTS = types.int64, types.int64, types.voidptr


def task_maker(work: Callable[..., None]) -> Any:
    """Return an intrinsic that binds the helper `work(block, blocks, ...)` to its other arguments.

    The result is a task: the address of a function and the address of a copy of the arguments.
    All tasks thus have one type, so a helper thread can run any of them. The copy lies on the
    stack, so a task is valid only until the function that made it returns.
    """

    @intrinsic
    def make_task(typing_context: Any, others: Any) -> Any:
        callee = typing_context.resolve_value_type(work)
        call = typing_context.resolve_function_type(callee, (*_TASK_ARGUMENTS[:2], *others), {})

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            copy = cgutils.alloca_once(builder, context.get_data_type(others))
            context.pack_value(builder, others, arguments[0], copy)
            shape = context.call_conv.get_function_type(types.none, _TASK_ARGUMENTS)
            entry = ir.Function(builder.module, shape, builder.module.get_unique_name("task"))
            entry.linkage = "internal"
            inner = ir.IRBuilder(entry.append_basic_block())
            *numbers, address = context.call_conv.get_arguments(entry)
            copied = context.unpack_value(inner, others, inner.bitcast(address, copy.type))
            context.get_function(callee, call)(inner, numbers + cgutils.unpack_tuple(inner, copied))
            context.call_conv.return_native_none(inner)
            addresses = [builder.ptrtoint(pointer, cgutils.intp_t) for pointer in (entry, copy)]
            return context.make_tuple(builder, signature.return_type, addresses)

        return types.UniTuple(types.intp, 2)(others), generate

    return make_task


@intrinsic
def run_task(typing_context: Any, task: Any, block: Any, blocks: Any) -> Any:
    """Run one block of a task that came from `task_maker`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        entry, copy = cgutils.unpack_tuple(builder, arguments[0])
        shape = context.call_conv.get_function_type(types.none, _TASK_ARGUMENTS)
        function = builder.inttoptr(entry, shape.as_pointer())
        given = [*arguments[1:], builder.inttoptr(copy, cgutils.voidptr_t)]
        context.call_conv.call_function(builder, function, types.none, _TASK_ARGUMENTS, given)

    return types.void(task, *_TASK_ARGUMENTS[:2]), generate
