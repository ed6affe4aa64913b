"""Two machine operations that numba does not offer, in portable LLVM."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

PREFETCH_DISTANCE = 16  # rows


def _row_pointer(context: Any, builder: Any, kinds: Any, array: Any, row: Any) -> Any:
    """The address of `array[row, 0]`."""
    array_type, row_type = kinds[0], kinds[1]
    view = context.make_array(array_type)(context, builder, array)
    index = [context.cast(builder, row, row_type, types.intp), cgutils.intp_t(0)]
    return cgutils.get_item_pointer(context, builder, array_type, view, index, wraparound=False)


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
def prefetch_row(typing_context: Any, matrix: Any, row: Any) -> Any:
    """Start loading `matrix[row]` into the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _row_pointer(context, builder, signature.args, *arguments)
        word = cgutils.int32_t
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        prefetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_reading, keep_close, as_data = word(0), word(3), word(1)
        pointer = builder.bitcast(address, cgutils.voidptr_t)
        builder.call(prefetch, [pointer, for_reading, keep_close, as_data])

    return types.void(matrix, row), generate
