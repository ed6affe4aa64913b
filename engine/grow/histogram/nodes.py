"""What is done to one node: giving it a histogram and a value, splitting it, and pruning it."""

from engine.data.binning import SORTED
from engine.grow import tree_builder
from engine.grow.histogram.gain import NodeTotals, newton_step
from engine.grow.histogram.rows import GradientScale
from engine.grow.histogram.state import HistogramBuffers, HistogramState
from engine.grow.tree_builder import TreeBuilder
from engine.native.arrays import Ints, Record, Records, signed
from engine.native.heap import pop, push
from engine.native.intrinsics import add_pair
from engine.native.jit import helper, inline, kernel
from engine.tree.structure import StopReason

# Stands in place of a `StopReason` on a node whose parent was pruned.
REMOVED = -1


@inline
def take_slot(buffers: HistogramBuffers, node: int) -> int:
    """Give a node a free slot of the pool for its histogram, and return it."""
    buffers.sums[node].slot = slot = buffers.free_slots[buffers.free_slots[0]]
    buffers.free_slots[0] -= 1
    return slot


@inline
def release_slot(buffers: HistogramBuffers, node: int) -> None:
    """Return a node's slot to the pool, if it has one."""
    if buffers.sums[node].slot >= 0:
        buffers.free_slots[0] += 1
        buffers.free_slots[buffers.free_slots[0]] = buffers.sums[node].slot
        buffers.sums[node].slot = -1


@kernel
def release_slots(buffers: HistogramBuffers, nodes: Ints) -> None:
    """Return the slots of these nodes to the pool."""
    for node in nodes:
        release_slot(buffers, node)


@helper
def infer_zeros(inferred: Ints, columns: Records, histogram: Ints, sums: Record) -> None:
    """Fill the zero bin of each bundled or sparse column: the node's sums less its other bins."""
    for index in inferred:
        column, gradient, hessian = columns[index], sums.gradient, sums.hessian
        for other in range(column.first_bin, column.first_bin + column.value_bins + 1):
            gradient, hessian = gradient - histogram[other, 0], hessian - histogram[other, 1]
        add_pair(histogram, column.first_bin + column.zero_bin, gradient, hessian)


@inline
def totals_of(record: Record, sums: Record, scale: GradientScale, direction: int) -> NodeTotals:
    """Collect what the gain formulas need to know of a node."""
    rows = record.end - record.start
    return NodeTotals(sums.gradient, sums.hessian, rows, scale, sums.low, sums.high, direction)


@inline
def set_value(state: HistogramState, node: int, l2: float) -> float:
    """Set a node's weight and value, and return its Newton step before the learning rate."""
    record, sums = state.builder.records[node], state.buffers.sums[node]
    totals = totals_of(record, sums, state.scale, 0)
    step = newton_step(sums.gradient, sums.hessian, totals, state.settings.split.l1, l2)
    record.weight = sums.hessian * state.scale.hessian
    state.builder.values[node, 0] = step * state.settings.learning_rate
    return step


@inline
def _write_levels(state: HistogramState, node: int, column: Record) -> None:
    """Write the node's rule as the sorted levels that go left. All the others go right."""
    buffers, record, edges = state.buffers, state.builder.records[node], state.binning.edges
    levels = buffers.level_order[: record.position]
    buffers.heap.size[0] = 0
    for number in buffers.left_bins[node, : record.position]:
        push(buffers.heap, signed(number), edges[column.first_edge + number])
    for position in range(len(levels)):
        levels[position] = edges[column.first_edge + pop(buffers.heap)]
    tree_builder.add_levels(
        state.builder, record, levels, buffers.all_left, signed(1), column.levels
    )


@helper
def make_split(state: HistogramState, node: int, left_rows: int) -> int:
    """Write the node's split in terms of raw values, add its children, and return the left one."""
    builder, buffers, binning = state.builder, state.buffers, state.binning
    record, sums = builder.records[node], buffers.sums[node]
    column = binning.columns[record.column]
    if column.levels:
        _write_levels(state, node, column)
    elif column.slot != SORTED:
        record.threshold = binning.edges[column.first_edge + record.position - 1]
        if state.settings.split.unseen_missing_is_zero and not column.has_missing:
            record.missing_side = int(record.threshold < 0)
    first_child = tree_builder.add_children(builder, node, left_rows)
    left, right = buffers.sums[first_child], buffers.sums[first_child + 1]
    left.gradient, left.hessian = sums.left_gradient, sums.left_hessian
    right.gradient, right.hessian = sums.gradient - left.gradient, sums.hessian - left.hessian
    middle = 0.0
    for child in range(first_child, first_child + 2):
        child_sums = buffers.sums[child]
        child_sums.slot = -1
        child_sums.low, child_sums.high = sums.low, sums.high
        middle += set_value(state, child, sums.child_l2) / 2
    # Under a monotone constraint, no step further down may cross the middle of these two. Their
    # values say which is the lower, since missing values alone may lie on either side.
    direction = buffers.directions[record.column]
    rise = builder.values[first_child + 1, 0] - builder.values[first_child, 0]
    if direction and (rise if rise != 0 else direction) > 0:
        left.high = right.low = middle
    elif direction:
        left.low = right.high = middle
    return first_child


@helper
def prune(builder: TreeBuilder, min_gain: float) -> None:
    """From the bottom up, undo each split of two leaves that gains less than `min_gain`."""
    for node in range(builder.used[0] - 1, -1, -1):
        record = builder.records[node]
        if record.first_child and record.gain < min_gain:
            left = builder.records[record.first_child]
            right = builder.records[record.first_child + 1]
            if not (left.first_child or right.first_child):
                record.first_child, record.stop = 0, StopReason.PRUNED.value
                left.stop = right.stop = REMOVED
