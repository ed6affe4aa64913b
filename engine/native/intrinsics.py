"""Machine operations that numba does not offer, in portable LLVM."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

PREFETCH_DISTANCE = 16  # rows


def _cell_pointer(context: Any, builder: Any, kinds: Any, array: Any, place: Any) -> Any:
    view, parts = (
        context.make_array(kinds[0])(context, builder, array),
        cgutils.unpack_tuple(builder, place),
    )
    index = [context.cast(builder, *own, types.intp) for own in zip(parts, kinds[1], strict=True)]
    return cgutils.get_item_pointer(context, builder, kinds[0], view, index, wraparound=False)


@intrinsic
def add_pair(typing_context: Any, pairs: Any, row: Any, first: Any, second: Any) -> Any:
    """`pairs[row] += (first, second)` as one vector addition, for an int64 array of two columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, index, *lanes = arguments
        vector = ir.VectorType(ir.IntType(64), 2)
        data = context.make_array(signature.args[0])(context, builder, array).data
        offset = context.cast(builder, index, signature.args[1], types.intp)
        target = builder.gep(builder.bitcast(data, vector.as_pointer()), [offset])
        addend = ir.Constant(vector, ir.Undefined)
        for lane, value in enumerate(lanes):
            addend = builder.insert_element(addend, value, cgutils.int32_t(lane))
        builder.store(builder.add(builder.load(target, align=8), addend), target, align=8)

    return types.void(pairs, row, types.int64, types.int64), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, place: Any) -> Any:
    """Start loading `array[place]` and its neighbours into the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _cell_pointer(context, builder, signature.args, *arguments)
        word = cgutils.int32_t
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        prefetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_reading, keep_close, as_data = word(0), word(3), word(1)
        pointer = builder.bitcast(address, cgutils.voidptr_t)
        builder.call(prefetch, [pointer, for_reading, keep_close, as_data])

    return types.void(array, place), generate


@intrinsic
def larger(typing_context: Any, first: Any, second: Any) -> Any:
    """`max` of floats that are not NaN. Unlike `max`, it lets a loop run in vector lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        maximum = cgutils.get_or_insert_function(builder.module, shape, "llvm.maxnum.f64")
        return builder.call(maximum, arguments, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), generate
