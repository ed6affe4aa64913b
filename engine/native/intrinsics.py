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
def fetch_and_increment(typing_context: Any, counter: Any) -> Any:
    """Add 1 to `counter[0]` and return what it was. No two threads get the same."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", address, ir.IntType(64)(1), "monotonic")

    return types.int64(counter), generate


@intrinsic
def as_pairs(typing_context: Any, pairs: Any) -> Any:
    """The same array of two columns, with a width that the compiler knows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(pairs)(context, builder, arguments[0])
        view.shape = builder.insert_value(view.shape, cgutils.intp_t(2), 1)
        return view._getvalue()

    return pairs(pairs), generate


# A block, the number of blocks, and where the other arguments lie.
_TASK_ARGUMENTS = types.int64, types.int64, types.voidptr


def task_maker(work: Any) -> Any:
    """Gives an intrinsic that ties the helper `work(block, blocks, ...)` to its other arguments.

    The task is two addresses, so all tasks have one type. It lasts until its maker returns.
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
            entry.linkage, inner = "internal", ir.IRBuilder(entry.append_basic_block())
            *numbers, address = context.call_conv.get_arguments(entry)
            copied = context.unpack_value(inner, others, inner.bitcast(address, copy.type))
            context.get_function(callee, call)(inner, numbers + cgutils.unpack_tuple(inner, copied))
            context.call_conv.return_native_none(inner)
            addresses = [builder.ptrtoint(own, cgutils.intp_t) for own in (entry, copy)]
            return context.make_tuple(builder, signature.return_type, addresses)

        return types.UniTuple(types.intp, 2)(others), generate

    return make_task


@intrinsic
def do_task(typing_context: Any, task: Any, block: Any, blocks: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (entry, copy), numbers = cgutils.unpack_tuple(builder, arguments[0]), arguments[1:]
        shape = context.call_conv.get_function_type(types.none, _TASK_ARGUMENTS)
        function = builder.inttoptr(entry, shape.as_pointer())
        given = [*numbers, builder.inttoptr(copy, cgutils.voidptr_t)]
        context.call_conv.call_function(builder, function, types.none, _TASK_ARGUMENTS, given)

    return types.void(task, *_TASK_ARGUMENTS[:2]), generate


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
def vector_max(typing_context: Any, first: Any, second: Any) -> Any:
    """`max` of floats that are not NaN. Unlike `max`, it lets a loop run in vector lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        maximum = cgutils.get_or_insert_function(builder.module, shape, "llvm.maxnum.f64")
        return builder.call(maximum, arguments, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), generate
