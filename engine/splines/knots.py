"""Finds the best knot on each input for one parent term, by Friedman's running sums (1991).

The terms so far are kept as orthonormal columns. Moving a knot down past a row changes a hinge's
inner product with each of them by one addition, so all the knots of an input cost one pass.
"""

from typing import NamedTuple

from engine.native.arrays import Floats, Ints
from engine.native.jit import helper, inline, kernel

# A candidate that keeps less than this share of its squared length is already in the model.
DEPENDENT = 1e-9
# As in earth, this share of a hinge's variance must be new to the model. While the model is small
# that keeps it from spending its terms on spikes between neighbouring knots. It would also hide a
# real bend near a column's low end, so a hinge with a large gain is held only to the later share.
_NEW_AT_FIRST, _NEW_LATER, _FIRST_TERMS = 0.01, 1e-5, 15


class SortedInputs(NamedTuple):
    """For each input, a run of the rows in which it is above its minimum, highest first."""

    starts: Ints
    rows: Ints
    heights: Floats  # how far above the minimum, scaled to at most 1


class OrthonormalBasis(NamedTuple):
    """The model so far, of whose `columns` the first `used` are filled."""

    columns: Floats  # (rows, room): the residuals of each output, then the orthonormal terms
    outputs: int
    used: int
    large_gain: float


class KnotSpans(NamedTuple):
    """The rows that must lie between knots and beyond the outer ones, out of `rows`.

    Only the rows in which the parent term is not zero count.
    """

    between: int
    ends: int
    rows: int


@inline
def _dot(first: Floats, second: Floats, start: int, end: int) -> float:
    total = 0.0
    for at in range(start, end):
        total += first[at] * second[at]
    return total


@inline
def _add(sums: Floats, values: Floats, times: float) -> None:
    for at in range(len(sums)):
        sums[at] += times * values[at]


@helper
def _search(
    parent: Floats,
    rows: Ints,
    heights: Floats,
    model: OrthonormalBasis,
    spans: KnotSpans,
    sums: Floats,
) -> tuple[float, int]:
    """Return the fall in squared error, and the knot's place in `rows` (-1 for a line)."""
    outputs, used = model.outputs, model.used
    line, hinge, slope = sums[0], sums[1], sums[2]
    for at in range(used):
        line[at] = hinge[at] = slope[at] = 0.0
    line_squared = 0.0
    for at in range(len(rows)):
        value = parent[rows[at]] * heights[at]
        if value != 0:
            _add(line, model.columns[rows[at]], value)
            line_squared += value * value
    line_left = line_squared - _dot(line, line, outputs, used)
    per_line = 1 / line_left if line_left > DEPENDENT * line_squared else 0.0
    line_gain = _dot(line, line, 0, outputs) * per_line

    best, place = 0.0, -1
    passed = 0
    knot = 0.0
    # Sums over the rows above the knot, of parent² times: 1, the hinge, the hinge², the line, and
    # the hinge times the line.
    mass = first = second = line_mass = with_line = 0.0
    is_tried = True
    new = _NEW_AT_FIRST if used - outputs + 1 < _FIRST_TERMS else _NEW_LATER
    for at in range(len(rows)):
        value = parent[rows[at]]
        if value == 0:
            continue
        if passed and heights[at] < knot:
            drop = knot - heights[at]
            is_tried = False
            _add(hinge, slope, drop)
            second += drop * (2 * first + drop * mass)
            first += drop * mass
            with_line += drop * line_mass
        knot = heights[at]
        if passed >= spans.rows - spans.ends:
            break
        if not is_tried and passed >= spans.ends and (passed - spans.ends) % spans.between == 0:
            is_tried = True
            shared = with_line - _dot(hinge, line, outputs, used)
            left = second - _dot(hinge, hinge, outputs, used) - shared * shared * per_line
            spread = second - hinge[outputs] ** 2
            if left > max(DEPENDENT * second, _NEW_LATER * spread):
                gain = 0.0
                for output in range(outputs):
                    gain += (hinge[output] - shared * per_line * line[output]) ** 2 / left
                if gain > best * (1 + 1e-10) and (left > new * spread or gain > model.large_gain):
                    best, place = gain, at
        _add(slope, model.columns[rows[at]], value)
        mass += value * value
        line_mass += value * value * knot
        passed += 1
    if best <= 1e-10 * line_gain:
        return line_gain, -1
    return line_gain + best, place


@kernel
def search_inputs(
    parent: Floats,
    wanted: Ints,
    inputs: SortedInputs,
    model: OrthonormalBasis,
    spans: KnotSpans,
    sums: Floats,
    found: Floats,
) -> None:
    """For each wanted input, put its gain and its knot's place in a row of `found`."""
    for turn in range(len(wanted)):
        start, end = inputs.starts[wanted[turn]], inputs.starts[wanted[turn] + 1]
        rows, heights = inputs.rows[start:end], inputs.heights[start:end]
        found[turn, 0], found[turn, 1] = _search(parent, rows, heights, model, spans, sums)
