"""The types of the charts and tables that follow playback, which only the app shows.

They extend `engine.render.view_types`. The JavaScript in `explorer/ui/web/` reads their keys.
"""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from engine.render.view_types import Legend, Message, View


class PackedSteps(TypedDict):
    """A row of small integers for each step, as compressed by `chart_views.pack_steps`."""

    packed: str
    width: int  # the length of a row


class StackView(View):
    """Views one above the other or, if `across` is set, side by side."""

    views: Sequence[View]
    across: NotRequired[bool]


class CurveSeries(TypedDict):
    """One line of a chart, with a value for each step. The line skips a value of None."""

    name: str
    values: list[float | None]
    color: str
    dashed: bool
    low: NotRequired[list[float | None]]  # the ends of the error bars
    high: NotRequired[list[float | None]]


# A circle around one point of a chart: its step, the index of its line, and its tooltip.
Ring = tuple[int, int, str]


class CurvesOptions(TypedDict, total=False):
    """The optional parts of a line chart."""

    log: bool  # whether the x axis is logarithmic
    percent: bool  # whether the values are shares, to be shown as percentages
    rings: Sequence[Ring]
    level: tuple[str, float]  # the name and the height of a dotted line
    ceiling: float  # the highest value that the y axis shows
    unfaded: bool  # whether the lines stay solid beyond the current step
    wide: bool
    tall: bool


class CurvesView(View, CurvesOptions):
    """A line chart with a point for each step."""

    title: str
    xName: str
    x: list[float | None]
    series: list[CurveSeries]


class MatrixAxis(TypedDict):
    """One side of a matrix. Its cells are numbered from 1, unless they have labels."""

    name: str
    count: int
    labels: NotRequired[Sequence[str] | None]


class MatrixOptions(TypedDict, total=False):
    """The optional parts of a matrix. It needs either `paged` or `perStep`."""

    paged: bool  # whether each step has a whole matrix of its own
    perStep: int  # otherwise, how many more cells each step reveals
    legend: Legend
    note: str


class MatrixView(View, MatrixOptions):
    """A grid of coloured cells. Each cell is an index into `colors`, or negative if it is empty."""

    title: str
    cells: PackedSteps
    colors: list[str]
    x: MatrixAxis
    y: MatrixAxis


class TableRow(TypedDict):
    """A row that can be clicked, either to go to its `step` or to send its `message`."""

    cells: list[str]
    step: NotRequired[int]
    message: NotRequired[Message]
    tag: NotRequired[str]
    bar: NotRequired[float]  # a length from 0 to 1, drawn under the first cell
    current: NotRequired[bool]  # whether it is the open row, in a table that sends messages
    chosen: NotRequired[bool]
    faint: NotRequired[bool]


class TableOptions(TypedDict, total=False):
    """The optional parts of a table."""

    note: str
    sends: str  # the name under which a row's message is sent
    short: bool


class TableView(View, TableOptions):
    """A table whose rows can be clicked."""

    headings: Sequence[str]
    rows: list[TableRow]


class PictureAxis(TypedDict):
    """The axis of one column. The browser chooses its ticks, since it knows how many fit."""

    name: str
    low: float
    high: float
    dates: bool
    bands: list[str]  # the names of a category's levels, or none for a continuous scale
    share: float  # of the axis that shows values; the rest is a band for missing values


class PicturePoints(TypedDict):
    """The rows of a picture, at positions from 0 to 1."""

    x: Sequence[float | None]
    y: Sequence[float | None]
    label: NotRequired[list[int]]  # each row's class
    level: NotRequired[list[float]]  # or its numeric target, as a position on the colour ramp


class LineOptions(TypedDict, total=False):
    """The optional parts of a line in a picture."""

    thin: bool
    since: int  # the first step at which it is shown
    trail: bool  # whether its last few steps stay visible, faintly


class PictureLine(LineOptions):
    """A fitted curve, with its heights at each step."""

    heights: PackedSteps
    color: str
    name: str


# Rectangles that add to a tree's prediction: their index into `spans` on each axis, the first step
# at which they apply, the step at which they stop, and what they add to each output.
PicturePatch = tuple[list[int], int, int, list[float]]


class PictureView(View):
    """The training rows on one or two columns, with the model's regions or fitted curves.

    The model comes as `patches` for a single tree, and otherwise as `frames` or `lines`.
    """

    title: str
    note: str
    cells: int  # the grid's resolution along each axis
    x: PictureAxis
    y: PictureAxis | None
    flat: bool  # whether it shows only one column
    points: PicturePoints
    colors: NotRequired[list[str]]  # of the classes
    ramp: NotRequired[list[str]]  # of a numeric target
    key: NotRequired[Legend]  # for its download. On the page, the canvas beside it has the key
    curve: NotRequired[bool]  # whether the model is drawn as a curve, rather than as regions
    start: NotRequired[list[float]]  # the root's outputs, to which the patches add
    patches: NotRequired[list[PicturePatch]]
    spans: NotRequired[list[list[tuple[int, int]]]]  # sets of cells along an axis, as runs
    leaves: NotRequired[list[int] | None]  # each point's leaf, so that a click can show its path
    frames: NotRequired[PackedSteps]  # the coded prediction at each grid point, by step
    lines: NotRequired[list[PictureLine]]
    pointsOf: NotRequired[list[list[int]]]  # for each axis, the grid point that each cell shows
    fullHeight: NotRequired[int]  # the height of a line at the top of the chart
    muted: NotRequired[bool]  # whether the points are faint
    sizes: NotRequired[PackedSteps]  # each point's size, by step
    evenSize: NotRequired[int]  # the size of a point that is neither enlarged nor shrunk
    ringed: NotRequired[list[bool]]  # the points that get a ring


class DotsView(View):
    """A value for each row at each step, against one column."""

    title: str
    hint: str
    x: PictureAxis
    low: float
    high: float
    places: list[float]  # each row's position along x
    layers: list[PackedSteps]  # heights; the last layer is in colour, and the others are faint
    fullHeight: float


class FigureDownloadView(View):
    """The button that downloads the Plotly figure before it."""

    title: str  # of the picture, or empty for the page's headline
    key: Legend | None  # for a figure that shows no legend of its own
