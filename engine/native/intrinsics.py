"""Machine operations that numba does not offer, written in portable LLVM for use in kernels."""

import ctypes
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from engine.native.arrays import Ints
from engine.native.numba_internals import (
    array_at,
    as_one_run,
    data_pointer,
    element_pointer,
    intrinsic_or,
    llvm_function,
    with_constant_width,
)

PREFETCH_DISTANCE = 16  # how many rows ahead a loop asks for its data

_INT32, _INT64, _DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_BYTE_POINTER = ir.IntType(8).as_pointer()


@intrinsic
def add_pair(typing_context: Any, pairs: Any, row: Any, first: Any, second: Any) -> Any:
    """Do `pairs[row] += (first, second)` in one vector addition, on two columns of int64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, index, *lanes = arguments
        vector = ir.VectorType(_INT64, 2)
        data = data_pointer(context, builder, signature.args[0], array)
        offset = context.cast(builder, index, signature.args[1], types.intp)
        target = builder.gep(builder.bitcast(data, vector.as_pointer()), [offset])
        addend = ir.Constant(vector, ir.Undefined)
        for lane, value in enumerate(lanes):
            addend = builder.insert_element(addend, value, _INT32(lane))
        builder.store(builder.add(builder.load(target, align=8), addend), target, align=8)

    return types.void(pairs, row, types.int64, types.int64), generate


def _indexed(context: Any, builder: Any, array_type: Any, arguments: Any) -> Any:
    """Generate the address of `array[index]`, which are an intrinsic's first two arguments."""
    return builder.gep(data_pointer(context, builder, array_type, arguments[0]), [arguments[1]])


@intrinsic
def atomic_add(typing_context: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to `array[index]` in one step, and return its old value.

    After any of the atomic operations, a thread sees all that was written before the one whose
    result it has read.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _indexed(context, builder, array, arguments)
        return builder.atomic_rmw("add", address, arguments[2], "acq_rel")

    return types.int64(array, types.int64, types.int64), generate


@intrinsic
def atomic_load(typing_context: Any, array: Any, index: Any) -> Any:
    """Read `array[index]`, which another thread may be writing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _indexed(context, builder, array, arguments)
        return builder.load_atomic(address, "acquire", 8, typ=_INT64)

    return types.int64(array, types.int64), generate


@intrinsic
def atomic_store(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    """Write `array[index]`, which another thread may be reading."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _indexed(context, builder, array, arguments)
        builder.store_atomic(arguments[2], address, "release", 8)

    return types.void(array, types.int64, types.int64), generate


def process_wide(name: str, array: Ints) -> Any:
    """Return an intrinsic that gives kernels this very array, which must stay alive.

    numba would copy a global array into the kernel. A symbol is looked up when the kernel is
    loaded, so the kernel can still be cached.
    """
    binding.add_symbol(name, array.ctypes.data)
    kind = types.int64[::1]

    @intrinsic
    def get_array(typing_context: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            symbol = builder.module.globals.get(name) or ir.GlobalVariable(
                builder.module, _INT64, name
            )
            return array_at(context, builder, kind, symbol, _INT64(len(array)), _INT64(8))

        return kind(), generate

    return get_array


def external_function(name: str, function: Any) -> Any:
    """Return what lets cached kernels call a ctypes function that takes nothing."""
    binding.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
    return types.ExternalFunction(name, types.int32())


@intrinsic
def as_pairs(typing_context: Any, pairs: Any) -> Any:
    """Return the same array, with the compiler told that it has exactly two columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return with_constant_width(context, builder, pairs, arguments[0], 2)

    return pairs(pairs), generate


@intrinsic
def flattened(typing_context: Any, pairs: Any) -> Any:
    """Return a contiguous array of two columns as one run of numbers, without copying it."""
    flat = pairs.copy(ndim=1, layout="C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return as_one_run(context, builder, pairs, flat, arguments[0])

    return flat(pairs), generate


@intrinsic_or(lambda array, place: None)
def prefetch(typing_context: Any, array: Any, place: Any) -> Any:
    """Start loading `array[place]` and its neighbours into the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = element_pointer(context, builder, signature.args, *arguments)
        takes = [_BYTE_POINTER, _INT32, _INT32, _INT32]
        function = llvm_function(builder, "llvm.prefetch.p0", ir.VoidType(), takes)
        for_reading, keep_close, as_data = _INT32(0), _INT32(3), _INT32(1)
        pointer = builder.bitcast(address, _BYTE_POINTER)
        builder.call(function, [pointer, for_reading, keep_close, as_data])

    return types.void(array, place), generate


@intrinsic_or(max)
def vector_max(typing_context: Any, first: Any, second: Any) -> Any:
    """Return the larger of two floats that are not NaN. Unlike `max`, it lets a loop vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = llvm_function(builder, "llvm.maxnum.f64", _DOUBLE, [_DOUBLE, _DOUBLE])
        return builder.call(function, arguments, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), generate
