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
def take_ticket(typing_context: Any, counter: Any) -> Any:
    """Add 1 to `counter[0]` and return what it was. No two threads get the same."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", address, ir.IntType(64)(1), "monotonic")

    return types.int64(counter), generate


@intrinsic
def paired(typing_context: Any, pairs: Any) -> Any:
    """The same array of two columns, with a width that the compiler knows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(pairs)(context, builder, arguments[0])
        view.shape = builder.insert_value(view.shape, cgutils.intp_t(2), 1)
        return view._getvalue()

    return pairs(pairs), generate


@intrinsic
def lend(typing_context: Any, value: Any) -> Any:
    """The address of a copy, which lasts until the calling function returns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = cgutils.alloca_once(builder, context.get_data_type(value))
        context.pack_value(builder, value, arguments[0], address)
        return address

    return types.CPointer(value)(value), generate


@intrinsic
def borrow(typing_context: Any, address: Any) -> Any:
    """What was lent."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.unpack_value(builder, address.dtype, arguments[0])

    return address.dtype(address), generate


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
