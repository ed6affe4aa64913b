"""The types of the data that Python sends to the browser, for the views that a report can hold.

Each is a `TypedDict`, so it goes through `json.dumps` as it is. The keys are read by the
JavaScript in `web/`, which is why some are in camel case. The views that only the app has are
declared in `explorer/ui/presenters/chart_types.py`, or beside the page that makes them.
"""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

# The bold opening words of a step's caption, and the rest of it.
Caption = tuple[str, str]


class View(TypedDict):
    """Anything that the browser can draw. Its `type` names the JavaScript function that does."""

    type: str


class Message(TypedDict, total=False):
    """What a view sends back when it is clicked. It comes from the browser, so check its values."""

    playback: str  # the id of the playback that it is about
    step: int
    node: int | None
    column: int | None
    option: int
    # A request for a picture of a tree has a `step`, and these.
    request: str  # identifies the answer
    pane: int
    showsClasses: bool
    sideways: bool
    folded: list[int]
    ticks: list[tuple[str, bool]]  # the keys of the checkboxes that were changed, with their states
    names: list[tuple[str, str]]  # the keys of the rows that were renamed, with their new names


class Tick(TypedDict):
    """A checkbox in a table's row."""

    key: str
    label: str  # for screen readers
    on: bool
    fixed: NotRequired[bool]  # whether it cannot be changed


class Score(TypedDict):
    """One figure in a headline."""

    label: str
    values: Sequence[str]  # one for each step; the last also serves any later steps
    singular: NotRequired[str]  # the label of a count, while that is 1
    help: NotRequired[str]
    primary: NotRequired[bool]  # whether it is shown in the accent colour
    poor: NotRequired[list[int]]  # the steps at which it is no better than the baseline, and plain


class HeadlineView(View):
    """A page's finding, with its scores at the current step."""

    title: str
    sentence: str
    scores: list[Score]


class Legend(TypedDict, total=False):
    """What the colours mean: a key for each colour, or a colour ramp with its two ends."""

    keys: Sequence[tuple[str, str]]  # a name and its colour
    ramp: list[str]
    ends: tuple[str, str]
    title: str  # of a diverging ramp,
    middle: str  # and the value at its middle
    note: str
    remark: str  # a second note


class CardFace(TypedDict):
    """What is drawn on a node's card. Colours are indices into `CardView.colors`."""

    title: str
    figure: str
    color: int
    # Each piece's start and end from 0 to 1, and its colour. A card with no bar is filled instead.
    bar: list[tuple[float, float, int]]


class Card(CardFace):
    """A node's card, and what its tooltip says about its prediction."""

    detail: str


class CardView(TypedDict):
    """What all the cards of a tree share in one view of it."""

    colors: list[str]
    legend: Legend
    titleFirst: bool  # "mean 12" as opposed to "28% bad"
    shortTitles: dict[str, str]  # for the titles that are too long for the screen


class ClassView(CardView):
    """The view of each node's predicted class, which can be chosen in place of a class's rate."""

    faces: list[CardFace]


class MissingValues(TypedDict):
    """What an edge says about the rows with a missing value that follow it."""

    note: str  # for the tooltip
    marked: bool  # whether the column has any missing values
    words: str  # on the label, if they are a sizeable share of the parent's rows


class SplitChart(TypedDict):
    """The histogram of a split's column. Positions are counted in bins from its start."""

    title: str
    counts: list[list[float]]  # of each class in each bin
    note: str
    cuts: NotRequired[Sequence[float]]
    ticks: NotRequired[list[tuple[float, str]]]  # on a column of numbers
    levels: NotRequired[list[str]]  # of each bin, on a column that has levels


class SceneNode(Card):
    """A node's card, with its place in the tree and in the timeline."""

    parent: int
    rows: float
    stop: int  # the `StopReason` of a leaf, and 0 for a split
    number: int  # its place in the order of splitting, from 1
    splitFrom: int  # it is split from this step on,
    splitUntil: int  # and until just before this one
    edge: NotRequired[tuple[str, str]]  # the label of the edge into it: a column and a test
    wholeEdge: NotRequired[tuple[str, str]]  # the same with whole names, if `edge` cuts any
    rule: NotRequired[str]  # the edge's condition with all its levels, for the tooltip
    missing: NotRequired[MissingValues]
    mark: NotRequired[tuple[str, str]]  # an icon's name, and what it means
    size: NotRequired[str]  # shown in place of the number of rows
    comparedAt: NotRequired[int]  # the step at which bottom-up pruning compares it with a leaf
    ticked: NotRequired[bool]  # whether it is a segment that the user has ticked
    segmentName: NotRequired[str]
    chart: NotRequired[SplitChart]
    segment: NotRequired[int]  # its number, in a scene that is only a part of a tree


class Scene(CardView):
    """A tree as the canvas and the static layout draw it."""

    nodes: list[SceneNode]
    reasons: list[str]  # why a leaf was not split, indexed by `SceneNode.stop`
    subject: str  # what the tree predicts or adds to, for the title of its picture
    classView: NotRequired[ClassView]
    # Whether the leaves are segments. They are numbered from the left, in the tree of each step.
    hasSegments: NotRequired[bool]
    pathsTo: NotRequired[list[int]]  # in place of the pane's, where each step has its own tree
    histogramKeys: NotRequired[list[tuple[str, str]]]  # each class in the charts, and its colour
    top: NotRequired[bool]  # whether it is only the top of a tree, whose rest can be asked for


class LeafQueue(TypedDict):
    """The open leaves of a growing tree at one step, the next to be split first."""

    leaves: list[tuple[int, float, str]]  # a node, its gain, and where it lies
    more: int  # how many others are not listed


class CanvasPane(TypedDict, total=False):
    """A tree canvas on a stage. It has either one `scene` for all steps, or `scenes` by step."""

    scene: Scene
    scenes: Sequence[Scene] | dict[int, Scene | str]  # a string is shown in place of a tree
    title: str
    subtitle: str
    color: str  # of the title
    selected: int | None  # the node that is selected at first
    pathsTo: list[int]  # the leaves whose paths are highlighted
    unfolded: bool  # whether to shrink the cards rather than fold branches
    picture: str  # the SVG of the last step, in a report, which has no server to ask for it
    queues: list[LeafQueue] | None  # one for each step


Pane = CanvasPane | View


class StageOptions(TypedDict, total=False):
    """The optional parts of a stage."""

    verb: str  # the label of the play button; without one there are no controls
    action: str | None  # the label of a button that sends the current step to the server
    aside: View | None  # a chart beside the controls


class StageView(View, StageOptions):
    """Panes side by side, above one set of playback controls."""

    panes: Sequence[Pane]
    captions: list[Caption]  # one for each step
    marks: list[str]  # the name of each step, shown beside the scrubber


class EquationBlock(TypedDict):
    """Lines of arithmetic on a sheet."""

    equations: Sequence[str]
    highlighted: NotRequired[Sequence[int]]


class NumberTableOptions(TypedDict, total=False):
    """The optional parts of a table on a sheet."""

    bars: Sequence[float | None]  # a length from 0 to 1, drawn under each row's first cell
    highlighted: Sequence[int]  # the rows in bold


class NumberTable(NumberTableOptions):
    """A table on a sheet."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


# A string is a paragraph.
SheetBlock = str | EquationBlock | NumberTable


class SheetView(View):
    """Text, equations and tables, on a page for each step or on one page for all."""

    title: str
    pages: Sequence[Sequence[SheetBlock]]
    wide: NotRequired[bool]
    short: NotRequired[bool]
    downloadable: NotRequired[bool]  # as a picture, like a chart


class EstimateStyle(TypedDict, total=False):
    """How an estimate is drawn, and its text in a tooltip or a legend."""

    color: str
    hollow: bool
    label: str


class Estimate(EstimateStyle):
    """A value and its interval, as positions from 0 to 1 along an `IntervalAxis`."""

    at: float
    low: float
    high: float


class IntervalAxis(TypedDict):
    """The scale that the rows of an interval table share. Positions run from 0 to 1."""

    ticks: list[tuple[float, str]]
    rule: NotRequired[float]  # the position of a dashed line
    band: NotRequired[list[float]]  # the two ends of a shaded band


class IntervalRow(TypedDict):
    """One model, segment or rule in an interval table."""

    name: str
    cells: list[str]
    badge: NotRequired[str]  # a number before the name
    node: NotRequired[int]  # the node that it stands for, on a canvas of the same playback
    marked: NotRequired[bool]  # whether it is one of those that the headline is about
    chips: NotRequired[list[tuple[str, str]]]  # each condition in short and in full
    joined: NotRequired[str]  # the word between the chips
    estimates: NotRequired[list[Estimate]]
    rug: NotRequired[list[float]]  # the positions of single observations, such as folds
    tag: NotRequired[str]
    tagHelp: NotRequired[str]
    tone: NotRequired[str]  # the tag's colour: "good", "bad" or ""
    faint: NotRequired[bool]
    opens: NotRequired[bool]  # whether it starts a group of rows
    closes: NotRequired[str]  # the label of a line under it
    tick: NotRequired[Tick]  # with this, it has a checkbox and its name can be typed


class IntervalOptions(TypedDict, total=False):
    """The optional parts of an interval table."""

    keys: list[EstimateStyle]  # the legend
    wordy: bool  # whether the first column holds conditions, and so needs more room


class IntervalView(View, IntervalOptions):
    """A table in which each row has estimates with their intervals, all on one scale."""

    headings: Sequence[str]
    rows: list[IntervalRow]
    axis: IntervalAxis | None
    note: str
