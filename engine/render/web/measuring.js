// Breaks each card and edge label into lines and measures it, at each level of detail. Nothing is
// cut short here: the scene has already shortened long names, so that they still differ.

import { formatCount } from "./dom.js";

// The size of the canvas's text and the height of a line, in pixels.
export const FONT_SIZE = 12;
export const LINE_HEIGHT = 14;
// Text is hidden rather than drawn below 11 px.
export const SMALLEST_READABLE_SCALE = 11 / FONT_SIZE;
export const BAR_HEIGHT = 5;
export const MISSING_MARK_ROOM = 12;

const WIDEST_CARD_TEXT = 132;
const BOLD = new Set(["figure", "test"]);

// Card styles from large to tight. Each gives a card's least width, the padding around its text,
// the size of its figure, the room for an edge's label, and the least gaps across and along. A
// narrow card has its segment number under it rather than beside it.
const NARROW = { card: 72, padding: [6, 5], figure: 14, gap: 5, bend: 16, narrow: true };
export const FOLDED_DENSITY = { ...NARROW, label: 104 };
export const DENSITIES = [
  { card: 116, padding: [12, 7], figure: 16, label: 220, gap: 18, bend: 22 },
  { card: 100, padding: [11, 6], figure: 16, label: 150, gap: 10, bend: 20 },
  { card: 96, padding: [11, 4], figure: 15, label: 240, gap: 8, bend: 12 },
  { card: 84, padding: [10, 4], figure: 15, label: 124, gap: 5, bend: 12 },
  { ...NARROW, label: 132 },
  FOLDED_DENSITY,
  { ...NARROW, label: 88, text: 64 },
];
// A flat card has all its text on one line, so that a deep tree fits a low pane.
export const FLAT_DENSITY = {
  padding: [11, 3],
  figure: 13,
  label: 240,
  gap: 6,
  bend: 8,
  flat: true,
};
// A brief card shows only its figure.
export const BRIEF_DENSITIES = [104, 84, 66].map((label) => ({
  card: 48,
  padding: [4, 5],
  figure: 13,
  label,
  gap: 3,
  bend: 14,
  brief: true,
  narrow: true,
}));

/** Returns the text that gives a node's size, such as "12 rows". */
export function rowsText(node) {
  return node.size ?? `${formatCount(node.rows)} ${node.rows === 1 ? "row" : "rows"}`;
}

/** Returns the width of a line, which is a list of pieces: a `text`, its `kind` and its `size`. */
function lineWidth(line, measurer) {
  const widthOf = ({ text, kind, size = FONT_SIZE }) =>
    (measurer.width(text, BOLD.has(kind) ? 600 : 400) * size) / FONT_SIZE;
  return line.reduce((sum, piece) => sum + widthOf(piece), (line.length - 1) * measurer.width(" "));
}

/** Breaks text into lines of about `room` pixels. A sign stays with its number. */
function wrapped(text, kind, room, measurer) {
  const width = (part) => lineWidth([{ text: part.trim(), kind }], measurer);
  const words = text
    .split(/(?<=[^≤≥>] |[_/]|\p{L}-)/u)
    .flatMap((word) => (width(word) > 2 * room ? [...word] : word));
  const lines = [""];
  for (const word of words) {
    if (lines.at(-1) && width(lines.at(-1) + word) > room) lines.push(word);
    else lines[lines.length - 1] += word;
  }
  return lines.map((line) => [{ text: line.trim(), kind }]);
}

/** Returns the lines of several pieces of text, each of which joins the last line if it fits. */
function flowed(pieces, room, measurer) {
  const lines = [];
  for (const piece of pieces.filter(({ text }) => text)) {
    const joined = [...(lines.at(-1) ?? []), piece];
    if (lines.length && lineWidth(joined, measurer) <= room) lines[lines.length - 1] = joined;
    else if (piece.size) lines.push([piece]);
    else lines.push(...wrapped(piece.text, piece.kind, room, measurer));
  }
  return lines;
}

function cardLines(tree, node, density, measurer) {
  const figure = { text: node.figure, kind: "figure", size: density.figure };
  if (density.brief) return [[figure]];
  const isShortened = Object.hasOwn(tree.shortTitles, node.title);
  const title = { text: isShortened ? tree.shortTitles[node.title] : node.title, kind: "title" };
  const heading = tree.titleFirst ? [title, figure] : [figure, title];
  const rows = { text: rowsText(node), kind: "rows" };
  if (density.flat) return [[...heading, { ...rows, text: `· ${rows.text}` }]];
  return [...flowed(heading, density.text ?? WIDEST_CARD_TEXT, measurer), [rows]];
}

function labelLines({ edge, missing }, room, measurer) {
  const pieces = [
    { text: edge[0], kind: "name" },
    { text: edge[1], kind: "test" },
    { text: missing?.words, kind: "missing" },
  ];
  return flowed(pieces, room, measurer);
}

/** Returns the height of a line of a card, which is greater if it has the figure. */
export function lineHeight(line) {
  return Math.max(LINE_HEIGHT, ...line.map(({ size = 0 }) => size + 2));
}

function measure(tree, node, density, measurer, room) {
  const [across, down] = density.padding;
  const face = cardLines(tree, node, density, measurer);
  const content = Math.max(...face.map((line) => lineWidth(line, measurer)));
  const width = Math.max(Math.ceil(content) + 2 * across, density.card ?? 0);
  const barRoom = node.bar.length ? BAR_HEIGHT + 3 : 0;
  const height = face.reduce((sum, line) => sum + lineHeight(line), 2 * down + barRoom);
  const markRoom = node.missing?.marked ? MISSING_MARK_ROOM : 0;
  const lines = node.edge ? labelLines(node, room - 6 - markRoom, measurer) : [];
  const widths = lines.map((line) => lineWidth(line, measurer));
  if (markRoom) widths[widths.length - 1] += markRoom;
  const labelWidth = Math.max(0, ...widths.map((one) => one + 6));
  const labelHeight = lines.length && lines.length * LINE_HEIGHT + 4;
  return { width, height, face, lines, lastLineWidth: widths.at(-1), labelWidth, labelHeight };
}

/**
 * Returns a function from a node's id to its size. A node is measured when it is first asked for,
 * since most of a large tree is never shown.
 */
export function cachedSizeOf(tree, density, measurer, rootRoom) {
  const sizes = [];
  return (id) => {
    const node = tree.nodes[id];
    // The root's edges often have room to spare.
    const room = Math.max(density.label, node.parent === 0 ? rootRoom : 0);
    sizes[id] ??= measure(tree, node, density, measurer, room);
    return sizes[id];
  };
}

/** Returns the width of a badge that holds this many characters. */
export function badgeWidth(characters) {
  return Math.max(18, 7 * characters + 7);
}
