"""Machine operations that numba does not offer, written in portable LLVM for use in kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from engine.native.numba_internals import (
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


@intrinsic
def fetch_and_increment(typing_context: Any, counter: Any) -> Any:
    """Add 1 to `counter[0]` atomically and return its old value, which no other thread gets."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = data_pointer(context, builder, counter, arguments[0])
        return builder.atomic_rmw("add", address, _INT64(1), "monotonic")

    return types.int64(counter), generate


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
