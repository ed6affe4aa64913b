// Draws one node of the tree: the edge from its parent, the edge's label, its card and its badge.

import { formatCount, ICONS, svg } from "./dom.js";
import { LINE_HEIGHT, rowsText } from "./measuring.js";

const WIDEST_EDGE = 26;

function edgeWidth(tree, id, density) {
  const widest = density.brief ? WIDEST_EDGE * 0.6 : WIDEST_EDGE;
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
    stroke: tree.colors[node.color],
    "stroke-width": widths[at],
  });
}

function drawLabel({ lines, labelWidth, labelHeight, width, height }, sideways) {
  const x = sideways ? -width / 2 - labelWidth / 2 - 3 : 0;
  const top = sideways ? -labelHeight / 2 : -height / 2 - labelHeight - 4;
  const box = { x: x - labelWidth / 2, y: top, width: labelWidth, height: labelHeight, rx: 6 };
  const texts = lines.map((line, row) => {
    const pieces = line.map(([text, weight], at) =>
      svg("tspan", { class: weight > 400 ? "test" : null }, at ? ` ${text}` : text),
    );
    return svg("text", { x, y: top + 13 + row * LINE_HEIGHT }, ...pieces);
  });
  return svg("g", { class: "label" }, svg("rect", box), ...texts);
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

function drawCardContent(node, colors, { width, height }, { padding, brief }, measurer) {
  const [left, top, inner] = [padding - width / 2, -height / 2, width - 2 * padding];
  if (brief) {
    const figure = svg("text", { class: "figure centred", y: top + 15 }, node.figure);
    return [figure, drawBar(node, colors, left, top + 20, inner, 4)];
  }
  const title = measurer.shorten(node.title, inner - measurer.width(node.figure, 600) - 4, 600);
  const middle = top + height / 2;
  return [
    svg("text", { class: "title", x: left, y: middle - 9 }, title),
    svg("text", { class: "figure", x: -left, y: middle - 9 }, node.figure),
    drawBar(node, colors, left, middle - 4, inner, 7),
    svg("text", { class: "rows", x: left, y: middle + (height > 50 ? 18 : 16) }, rowsText(node)),
  ];
}

function drawNodeIcon(name, { width, height }) {
  const place = `translate(${width / 2 - 14} ${height / 2 - 14})`;
  return svg(
    "g",
    { class: `node-icon ${name}`, transform: place },
    svg("circle", { cx: 8, cy: 8, r: 9 }),
    svg("path", { d: ICONS[name] }),
  );
}

/** Returns a node's card with its edge label and, if it is split, an empty badge. */
export function drawNode(tree, id, layout, measurer, isFolded) {
  const node = tree.nodes[id];
  const { density, sideways } = layout;
  const size = layout.places.get(id);
  const { x, y, width, height } = size;
  const box = { x: -width / 2, y: -height / 2, width, height, rx: density.brief ? 6 : 8 };
  const badgeAt = sideways ? `${width / 2 + 7} 0` : `0 ${height / 2 + 5}`;
  // When the tree is zoomed out, one large figure replaces the card's small text.
  const largeFigureSize = Math.min(22, ((width - 4) / measurer.width(node.figure, 600)) * 12);
  return svg(
    "g",
    {
      class: "node",
      "data-node": id,
      transform: `translate(${x} ${y})`,
      style: `--tone: ${tree.colors[node.color]}`,
    },
    id && drawLabel(size, sideways),
    isFolded &&
      svg("rect", { ...box, class: "card-behind", x: box.x + 3, y: box.y + 4, width: width - 6 }),
    svg("rect", { ...box, class: "card" }),
    svg("g", { class: "face" }, ...drawCardContent(node, tree.colors, size, density, measurer)),
    largeFigureSize >= 22 && svg("text", { class: "large-figure", y: 7 }, node.figure),
    node.mark && drawNodeIcon(node.mark[0], size),
    tree.children[id].length &&
      svg(
        "g",
        { class: "badge", transform: `translate(${badgeAt})` },
        svg("rect", { y: -8.5, height: 17, rx: 8.5 }),
        svg("text", { y: 4 }),
      ),
  );
}

/** Writes a split's number in its badge or, if the split is folded, how many leaves it hides. */
export function updateBadge(element, node, hiddenLeaves, measurer) {
  const badge = element.querySelector(".badge");
  if (!badge) return;
  const text = hiddenLeaves ? `+${formatCount(hiddenLeaves)}` : String(node.number);
  const width = Math.max(17, measurer.width(text, 600) + 9);
  badge.firstChild.setAttribute("x", -width / 2);
  badge.firstChild.setAttribute("width", width);
  badge.lastChild.textContent = text;
}
