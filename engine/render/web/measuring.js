// How large each card and edge label is, at each level of detail.

import { clamp, grouped } from "./dom.js";

export const FONT_SIZE = 12;
export const LINE_HEIGHT = 14;
// Text is hidden rather than drawn below 11 px.
export const SMALLEST_READABLE_SCALE = 11 / FONT_SIZE;

const WIDEST_CARD = 136;

// From roomy to tight, then the same with low cards for deep trees.
// A brief card shows only its figure and its bar.
export const DENSITIES = [
  { card: 132, height: 60, padding: 10, label: 190, gap: 18 },
  { card: 112, height: 58, padding: 9, label: 132, gap: 12 },
  { card: 84, height: 56, padding: 6, label: 132, gap: 6 },
  { card: 84, height: 56, padding: 6, label: 106, gap: 4 },
  { card: 104, height: 48, padding: 8, label: 230, gap: 10, bend: 19 },
  { card: 84, height: 48, padding: 6, label: 132, gap: 6, bend: 19 },
  { card: 84, height: 48, padding: 6, label: 106, gap: 4, bend: 19 },
];
export const BRIEF_DENSITIES = [
  { card: 54, height: 31, padding: 5, label: 106, gap: 4, bend: 19, brief: true },
  { card: 50, height: 31, padding: 4, label: 86, gap: 3, bend: 19, brief: true },
  { card: 50, height: 31, padding: 4, label: 68, gap: 3, bend: 19, brief: true },
];

export function rowsText(node) {
  return node.size ?? `${grouped(node.rows)} ${node.rows === 1 ? "row" : "rows"}`;
}

// A label is lines of [text, weight] pieces: the column's name plain, and the test bold.
function labelLines([name, test, [gapsInFull, gapsBriefly, longest], briefly], room, ruler) {
  const fits = (line) => lineWidth(line, ruler) <= room;
  const gaps = [longest, gapsInFull].every((text) => fits([[text, 400]]))
    ? gapsInFull
    : gapsBriefly;
  const [named, tested, gapped] = [
    [name, 400],
    [test, 600],
    [gaps, 400],
  ];
  const tail = gaps ? [tested, gapped] : [tested];
  // A surrogate is a condition of its own, and needs its own line.
  const mayJoin = !gaps.includes(":");
  if (mayJoin && fits([named, ...tail])) return [[named, ...tail]];
  if (gaps && fits([named, tested])) return [[named, tested], [gapped]];
  const first = [[ruler.shorten(name, room), 400]];
  if (mayJoin && fits(tail)) return [first, tail];
  const wrapped = ruler.wrap(test, room, 600);
  const isWhole = wrapped.every((text) => fits([[text, 600]]));
  const texts = isWhole || !briefly.length ? wrapped : briefly;
  const lines = texts.map((text) => [[ruler.shorten(text, room, 600), 600]]);
  return [first, ...lines, ...(gaps ? [[gapped]] : [])];
}

function lineWidth(line, ruler) {
  const spaces = (line.length - 1) * ruler.width(" ");
  return line.reduce((sum, [text, weight]) => sum + ruler.width(text, weight), spaces);
}

function measure(node, density, ruler, room) {
  const figure = ruler.width(node.figure, 600);
  const content = density.brief
    ? figure
    : Math.max(ruler.width(node.title, 600) + 5 + figure, ruler.width(rowsText(node)));
  const widest = Math.max(WIDEST_CARD, figure + 40);
  const width = clamp(Math.ceil(content) + 2 * density.padding, density.card, widest);
  const lines = node.edge ? labelLines(node.edge, room - 10, ruler) : [];
  const labelWidth = Math.max(0, ...lines.map((line) => lineWidth(line, ruler) + 10));
  const labelHeight = lines.length && lines.length * LINE_HEIGHT + 4;
  return { width, height: density.height, lines, labelWidth, labelHeight };
}

// Measures a node when it is first asked for, since most of a large tree is never shown.
export function sizer(nodes, density, ruler, rootRoom) {
  const sizes = [];
  return (id) => {
    // The root's edges often have room to spare.
    const room = Math.max(density.label, nodes[id].parent === 0 ? rootRoom : 0);
    sizes[id] ??= measure(nodes[id], density, ruler, room);
    return sizes[id];
  };
}
