// Measures each card and edge label, at each level of detail.

import { clamp, formatCount } from "./dom.js";

// The size of the canvas's text and the height of a line, in pixels.
export const FONT_SIZE = 12;
export const LINE_HEIGHT = 14;
// Text is hidden rather than drawn below 11 px.
export const SMALLEST_READABLE_SCALE = 11 / FONT_SIZE;

const WIDEST_CARD = 136;

// Card styles from large to tight, and then the same with low cards for deep trees.
export const DENSITIES = [
  { card: 132, height: 60, padding: 10, label: 190, gap: 18 },
  { card: 112, height: 58, padding: 9, label: 132, gap: 12 },
  { card: 84, height: 56, padding: 6, label: 132, gap: 6 },
  { card: 84, height: 56, padding: 6, label: 106, gap: 4 },
  { card: 104, height: 48, padding: 8, label: 230, gap: 10, bend: 19 },
  { card: 84, height: 48, padding: 6, label: 132, gap: 6, bend: 19 },
  { card: 84, height: 48, padding: 6, label: 106, gap: 4, bend: 19 },
];
// A brief card shows only its figure and its bar.
export const BRIEF_DENSITIES = [
  { card: 54, height: 31, padding: 5, label: 106, gap: 4, bend: 19, brief: true },
  { card: 50, height: 31, padding: 4, label: 86, gap: 3, bend: 19, brief: true },
  { card: 50, height: 31, padding: 4, label: 68, gap: 3, bend: 19, brief: true },
];

/** Returns the text that gives a node's size, such as "12 rows". */
export function rowsText(node) {
  return node.size ?? `${formatCount(node.rows)} ${node.rows === 1 ? "row" : "rows"}`;
}

/**
 * Breaks an edge's label into lines that fit `room`. A line is a list of [text, font weight]
 * pieces: the column's name is plain, and the test is bold.
 */
function labelLines([name, test, missingTexts, shortTest], room, measurer) {
  const fits = (line) => lineWidth(line, measurer) <= room;
  const [fullMissing, shortMissing, longestOfSiblings] = missingTexts;
  const hasRoom = [longestOfSiblings, fullMissing].every((text) => fits([[text, 400]]));
  const missing = hasRoom ? fullMissing : shortMissing;
  const namePiece = [name, 400];
  const testPiece = [test, 600];
  const missingPiece = [missing, 400];
  const tail = missing ? [testPiece, missingPiece] : [testPiece];
  // A surrogate is a condition of its own, and needs its own line.
  const mayJoin = !missing.includes(":");
  if (mayJoin && fits([namePiece, ...tail])) return [[namePiece, ...tail]];
  if (missing && fits([namePiece, testPiece])) return [[namePiece, testPiece], [missingPiece]];
  const first = [[measurer.shorten(name, room), 400]];
  if (mayJoin && fits(tail)) return [first, tail];
  const wrapped = measurer.wrap(test, room, 600);
  const isWhole = wrapped.every((text) => fits([[text, 600]]));
  const texts = isWhole || !shortTest.length ? wrapped : shortTest;
  const lines = texts.map((text) => [[measurer.shorten(text, room, 600), 600]]);
  return [first, ...lines, ...(missing ? [[missingPiece]] : [])];
}

function lineWidth(line, measurer) {
  const spaces = (line.length - 1) * measurer.width(" ");
  return line.reduce((sum, [text, weight]) => sum + measurer.width(text, weight), spaces);
}

function measure(node, density, measurer, room) {
  const figure = measurer.width(node.figure, 600);
  const content = density.brief
    ? figure
    : Math.max(measurer.width(node.title, 600) + 5 + figure, measurer.width(rowsText(node)));
  const widest = Math.max(WIDEST_CARD, figure + 40);
  const width = clamp(Math.ceil(content) + 2 * density.padding, density.card, widest);
  const lines = node.edge ? labelLines(node.edge, room - 10, measurer) : [];
  const labelWidth = Math.max(0, ...lines.map((line) => lineWidth(line, measurer) + 10));
  const labelHeight = lines.length && lines.length * LINE_HEIGHT + 4;
  return { width, height: density.height, lines, labelWidth, labelHeight };
}

/**
 * Returns a function from a node's id to its size. A node is measured when it is first asked for,
 * since most of a large tree is never shown.
 */
export function cachedSizeOf(nodes, density, measurer, rootRoom) {
  const sizes = [];
  return (id) => {
    // The root's edges often have room to spare.
    const room = Math.max(density.label, nodes[id].parent === 0 ? rootRoom : 0);
    sizes[id] ??= measure(nodes[id], density, measurer, room);
    return sizes[id];
  };
}
