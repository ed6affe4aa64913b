"""Draws a tree on slides, with a shape for each node and connectors that are glued to them."""

from dataclasses import dataclass
from typing import Any

from pptx.enum.shapes import MSO_CONNECTOR, MSO_SHAPE
from pptx.enum.text import PP_ALIGN
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from engine.export.report_content import ReportContent
from engine.export.slides.shapes import BODY, Area, add_slide, add_text, rgb, set_text
from engine.export.slides.tree_parts import MAX_PARTS, TreeDivision
from engine.inspection.segments import node_rules
from engine.render.segments import fidelity_note, rule_chips
from engine.render.static.drawing import INK, MUTED, WHITE, Box, Span
from engine.render.static.tree_layout import PlacedNode, TreeLayout, segment_badge
from engine.render.view_types import Legend
from engine.render.wording import counted, shortened

# In points for each pixel of the layout. Its text has 12 pixels, and so at least 9 points.
_SMALLEST_SCALE, _LARGEST_SCALE = 0.75, 1.3
_EDGE_COLOR = "#b4bac3"
_TOP, _BOTTOM = 0, 2  # a rectangle's connection sites
_BEND_DEPTH = 20  # how many pixels under its parent an edge turns


def add_tree_slides(deck: Any, content: ReportContent) -> None:
    """Add the tree of the segments, on as many slides as it needs."""
    gains, first_slide = content.gains, len(deck.slides) + 1
    room = BODY.width / _SMALLEST_SCALE, BODY.height / _SMALLEST_SCALE
    division = TreeDivision(content.scene, room, first_slide)
    roots = {part.root for part in division.parts}
    rules = {node: rule for node, rule in node_rules(gains.tree) if node in roots}
    for at, part in enumerate(division.parts):
        layout = division.layout(part)
        title = f"The tree divides the rows into {counted(len(gains.rows), 'segment')}"
        note = _key_text(content.scene["legend"], layout)
        if at:
            path = " · ".join(short for short, _ in rule_chips(rules[part.root], content.phrasing))
            title = "The tree, continued" + (f": {shortened(path, 170)}" if part.root else "")
        else:
            note += fidelity_note(gains.surrogate)
        if not (at or division.is_whole):
            note += f" The tree is too large for {MAX_PARTS} slides, so some branches are left out."
        _TreeShapes(add_slide(deck, title, note), layout).draw()


def _key_text(legend: Legend, layout: TreeLayout) -> str:
    """Say what the cards' figures, colours and marks mean."""
    sentences = [f"{legend['title']}: orange is above the {legend['middle']}, and blue below it."]
    if layout.has_segments:
        sentences.append("Dark squares give the segment numbers.")
    if layout.has_ticks:
        sentences.append("Ticked segments have a dark outline.")
    if layout.has_missing_marks:
        sentences.append("○ Missing values can go this way.")
    return " ".join(sentences)


@dataclass(frozen=True)
class _TreeShapes:
    """Puts one laid-out tree in the middle of a slide's body."""

    slide: Any
    layout: TreeLayout

    @property
    def _scale(self) -> float:
        drawing = self.layout.drawing
        return min(BODY.width / drawing.width, BODY.height / drawing.height, _LARGEST_SCALE)

    def draw(self) -> None:
        nodes = self.layout.nodes
        cards = {node.id: self._card(node) for node in nodes}
        labels = {node.id: self._label(node) for node in nodes if node.label}
        parents = {node.id: node.parent for node in nodes}
        # An edge ends at its condition, which stands on the child's card.
        for edge in self.layout.drawing.connectors:
            self._connect(cards[parents[edge.node]], labels[edge.node], edge.width)
        for node in nodes:
            if node.segment:
                self._badge(node)

    def _area(self, box: Box) -> Area:
        scale, drawing = self._scale, self.layout.drawing
        left = BODY.x + (BODY.width - drawing.width * scale) / 2
        top = BODY.y + (BODY.height - drawing.height * scale) / 2
        return Area(
            left + box.x * scale, top + box.y * scale, box.width * scale, box.height * scale
        )

    def _shape(self, box: Box, name: str) -> Any:
        shape = self.slide.shapes.add_shape(MSO_SHAPE.ROUNDED_RECTANGLE, *self._area(box).lengths)
        shape.name = name
        shape.adjustments[0] = box.radius / min(box.width, box.height)
        shape.fill.solid()
        shape.fill.fore_color.rgb = rgb(box.fill)
        shape.line.color.rgb = rgb(box.outline or box.fill)
        shape.line.width = Pt(box.outline_width * self._scale)
        _without_shadow(shape)
        return shape

    def _card(self, node: PlacedNode) -> Any:
        shape = self._shape(node.card, f"Segment {node.segment}" if node.segment else "Node")
        set_text(shape, node.face, PP_ALIGN.CENTER, scale=self._scale)
        return shape

    def _badge(self, node: PlacedNode) -> None:
        size, card = segment_badge(node.segment), node.card
        left, top = card.x + 7 - size.width, card.y + (card.height - size.height) / 2
        box = Box(left, top, size.width, size.height, INK, radius=4)
        shape = self._shape(box, f"Number of segment {node.segment}")
        number = Span(str(node.segment), bold=True, color=WHITE)
        set_text(shape, [(number,)], PP_ALIGN.CENTER, scale=self._scale)
        shape.text_frame.word_wrap = False

    def _label(self, node: PlacedNode) -> Any:
        *first, last = node.label
        if node.is_marked:
            last += (Span("○", color=MUTED),)
        area = self._area(node.label_box)
        shape = add_text(self.slide, area, [*first, last], align=PP_ALIGN.CENTER, scale=self._scale)
        shape.name = "Condition"
        shape.text_frame.word_wrap = False
        return shape

    def _connect(self, parent: Any, child: Any, width: float) -> None:
        """Join two shapes by a connector that runs down, across and down again."""
        (x1, y1), (x2, y2) = (
            (parent.left + parent.width // 2, parent.top + parent.height),
            (child.left + child.width // 2, child.top),
        )
        is_straight = abs(x2 - x1) < Pt(1)
        kind = MSO_CONNECTOR.STRAIGHT if is_straight else MSO_CONNECTOR.ELBOW
        connector = self.slide.shapes.add_connector(kind, x1, y1, x2, y2)
        connector.begin_connect(parent, _BOTTOM)
        connector.end_connect(child, _TOP)
        connector.line.color.rgb = rgb(_EDGE_COLOR)
        connector.line.width = Pt(max(1, width * self._scale / 3))
        _without_shadow(connector)
        if is_straight:
            return
        # PowerPoint's elbow starts out sideways, so a vertical one is stored turned by a quarter.
        across, down = abs(x2 - x1), y2 - y1
        properties = connector._element.spPr
        connector.left, connector.top = (x1 + x2 - down) // 2, (y1 + y2 - across) // 2
        connector.width, connector.height = down, across
        properties.xfrm.rot, properties.xfrm.flipH = (270, True) if x2 > x1 else (90, False)
        bend = round(100_000 * Pt(_BEND_DEPTH * self._scale) / down)
        guide = parse_xml(f'<a:gd {nsdecls("a")} name="adj1" fmla="val {bend}"/>')
        properties.prstGeom.get_or_add_avLst().append(guide)


def _without_shadow(shape: Any) -> None:
    for effect in shape._element.xpath("p:style/a:effectRef"):
        effect.set("idx", "0")
