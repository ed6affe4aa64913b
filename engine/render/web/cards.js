// Draws one node of the tree: the edge from its parent, the edge's label, its card and its badges.

import { formatCount, ICONS, svg } from "./dom.js";
import {
  BAR_HEIGHT,
  badgeWidth,
  FONT_SIZE,
  LINE_HEIGHT,
  lineHeight,
  MISSING_MARK_ROOM,
  SMALLEST_READABLE_SCALE,
} from "./measuring.js";

const WIDEST_EDGE = 16;
const LARGEST_FIGURE = 22;
// How far a segment's number reaches into its card.
export const SEGMENT_INSET = 6;

function edgeWidth(tree, id, density) {
  const widest = density.brief || density.flat ? WIDEST_EDGE * 0.6 : WIDEST_EDGE;
  return Math.max(1.5, (widest * tree.nodes[id].rows) / (tree.nodes[0].rows || 1));
}

/**
 * Returns the edge into a node, as wide as its share of the rows. Sibling edges leave their parent
 * side by side.
 */
export function drawEdge(tree, id, { places, density, sideways }) {
  const node = tree.nodes[id];
  const [from, to] = [places.get(node.parent), places.get(id)];
  const siblings = tree.children[node.parent];
  const widths = siblings.map((sibling) => edgeWidth(tree, sibling, density));
  const at = siblings.indexOf(id);
  const total = (list) => list.reduce((sum, width) => sum + width, 0);
  const squeeze = Math.min(1, (0.8 * (sideways ? from.height : from.width)) / total(widths));
  const offset = (total(widths.slice(0, at)) + widths[at] / 2 - total(widths) / 2) * squeeze;
  const point = (across, along) => (sideways ? `${along} ${across}` : `${across} ${along}`);
  const [start, end] = sideways
    ? [from.x + from.width / 2, to.x - to.width / 2]
    : [from.y + from.height / 2, to.y - to.height / 2];
  const [source, target] = sideways ? [from.y + offset, to.y] : [from.x + offset, to.x];
  const curveEnd = to.labelStart + 6;
  const middle = (start + curveEnd) / 2;
  const curve = `C${point(source, middle)} ${point(target, middle)} ${point(target, curveEnd)}`;
  return svg("path", {
    class: "edge",
    d: `M${point(source, start)}${curve}L${point(target, end)}`,
    pathLength: 1,
    "stroke-width": widths[at],
  });
}

/** Returns the CSS colour of a fill. In a dark theme, an orange tint is weaker under light text. */
export function themed(color) {
  const [red, , blue, alpha] = color.match(/\w\w/g).map((part) => Number.parseInt(part, 16));
  if (alpha === undefined || red < blue) return color;
  return `light-dark(${color}, color-mix(in srgb, ${color} 60%, transparent))`;
}

function drawLine(line, x, y) {
  const pieces = line.map(({ text, kind, size }, at) =>
    svg("tspan", { class: kind, "font-size": size }, at ? ` ${text}` : text),
  );
  return svg("text", { x, y }, ...pieces);
}

function drawLabel(node, size, sideways) {
  const { lines, labelWidth, labelHeight, lastLineWidth, width, height } = size;
  const x = sideways ? -width / 2 - labelWidth / 2 - 3 : 0;
  const top = sideways ? -labelHeight / 2 : -height / 2 - labelHeight;
  const box = { x: x - labelWidth / 2, y: top, width: labelWidth, height: labelHeight - 2, rx: 4 };
  const isMarked = node.missing?.marked;
  const last = lines.length - 1;
  const texts = lines.map((line, row) => {
    const shift = isMarked && row === last ? MISSING_MARK_ROOM / 2 : 0;
    return drawLine(line, x - shift, top + 12 + row * LINE_HEIGHT);
  });
  const mark = { cx: x + lastLineWidth / 2 - 4, cy: top + 8 + last * LINE_HEIGHT, r: 3.2 };
  return svg(
    "g",
    { class: "label" },
    svg("rect", box),
    ...texts,
    isMarked && svg("circle", { class: "missing-mark", ...mark }),
  );
}

function drawBar(node, colors, x, y, width, height) {
  const pieces = node.bar.map(([from, to, color]) =>
    svg("rect", {
      x: x + from * width,
      y,
      width: (to - from) * width,
      height,
      fill: colors[color],
    }),
  );
  return svg(
    "g",
    { class: "bar" },
    svg("rect", { class: "track", x, y, width, height }),
    ...pieces,
  );
}

function drawFace(node, colors, { width, height, face }, { padding: [across, down] }) {
  let bottom = down - height / 2;
  const texts = face.map((line) => {
    bottom += lineHeight(line);
    return drawLine(line, 0, bottom - 3.5);
  });
  const inner = width - 2 * across;
  const bar = node.bar.length && drawBar(node, colors, -inner / 2, bottom + 2, inner, BAR_HEIGHT);
  return svg("g", { class: "face" }, ...texts, bar);
}

function drawBadge(kind, x, y, radius) {
  const parts = [svg("rect", { y: -9, height: 18, rx: radius }), svg("text", { y: 4 })];
  return svg("g", { class: kind, transform: `translate(${x} ${y})` }, ...parts);
}

function drawNodeIcon(name, { width, height }) {
  const place = `translate(${width / 2 - 9} ${height / 2 - 7})`;
  return svg(
    "g",
    { class: `node-icon ${name}`, transform: place },
    svg("circle", { cx: 8, cy: 8, r: 9 }),
    svg("path", { d: ICONS[name] }),
  );
}

/** Returns a node's card with its edge label, and with empty badges for `updateBadges` to fill. */
export function drawNode(tree, id, layout, measurer, isFolded) {
  const node = tree.nodes[id];
  const { density, sideways } = layout;
  const size = layout.places.get(id);
  const { x, y, width, height } = size;
  const box = { x: -width / 2, y: -height / 2, width, height, rx: height > 30 ? 8 : 6 };
  const [badgeX, badgeY] = sideways ? [width / 2 + 7, 0] : [0, height / 2 + 6];
  const beside = [(SEGMENT_INSET - layout.segmentOverhang - width) / 2, 0];
  const segmentAt = layout.segmentOverhang ? beside : [badgeX, badgeY];
  // When the tree is zoomed out, one figure that is as large as fits replaces the small text.
  const fitting = ((width - 4) / measurer.width(node.figure, 600)) * FONT_SIZE;
  const large = { class: "large-figure", "font-size": Math.min(LARGEST_FIGURE, fitting) };
  return svg(
    "g",
    {
      class: "node",
      "data-node": id,
      transform: `translate(${x} ${y})`,
      style: `--tone: ${themed(tree.colors[node.color])}`,
    },
    id && drawLabel(node, size, sideways),
    isFolded &&
      svg("rect", { ...box, class: "card-behind", x: box.x + 3, y: box.y + 4, width: width - 6 }),
    svg("rect", { ...box, class: "card" }),
    svg("rect", { ...box, class: node.bar.length ? "tint faint" : "tint" }),
    drawFace(node, tree.colors, size, density),
    svg("text", { ...large, y: large["font-size"] / 3 }, node.figure),
    node.mark && drawNodeIcon(node.mark[0], size),
    tree.hasSegments && drawBadge("segment", ...segmentAt, 5),
    tree.children[id].length && drawBadge("badge", badgeX, badgeY, 9),
  );
}

/** Marks a node's large figure as readable if it is at least 11 px high at this scale. */
export function updateLargeFigure(element, scale) {
  const figure = element.querySelector(".large-figure");
  const size = Number(figure.getAttribute("font-size")) * scale;
  figure.classList.toggle("readable", size >= SMALLEST_READABLE_SCALE * FONT_SIZE);
}

function writeBadge(badge, text) {
  if (!badge) return;
  const width = text ? badgeWidth(text.length) : 0;
  badge.firstChild.setAttribute("x", -width / 2);
  badge.firstChild.setAttribute("width", width);
  badge.lastChild.textContent = text;
}

/**
 * Writes a leaf's segment number, and in a split's badge the leaves that its fold hides, or else its
 * place in the order of splitting, or else the sign that folds it. Each is 0 if it is not shown.
 */
export function updateBadges(element, { segment, hiddenLeaves, order }) {
  const text = hiddenLeaves ? `+${formatCount(hiddenLeaves)}` : String(order || "−");
  writeBadge(element.querySelector(".badge"), text);
  writeBadge(element.querySelector(".segment"), String(segment || ""));
}
