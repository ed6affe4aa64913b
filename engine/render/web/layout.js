// Lays out the tree's cards, and chooses which nodes to fold so that the rest are readable.

import { SEGMENT_INSET } from "./cards.js";
import { clamp } from "./dom.js";
import {
  BRIEF_DENSITIES,
  badgeWidth,
  cachedSizeOf,
  DENSITIES,
  FLAT_DENSITY,
  FOLDED_DENSITY,
  SMALLEST_READABLE_SCALE,
} from "./measuring.js";

export const LARGEST_FIT = 1.12;
const BADGE_ROOM = 16;
const MOST_UNFOLDING_TRIES = 80;
// A pane that asks to stay unfolded is still folded up to this size. In a larger tree, the overall
// shape says more than the text of a few nodes.
const MOST_NODES_WORTH_FOLDING = 19;
const MOST_SPLITS_WORTH_TRYING_WHOLE = 100;

/**
 * Pushes subtrees together until their contours touch, and centres each parent over its children.
 * Returns the shown nodes, parents first, each with its depth and its position across the tree.
 */
function packSubtrees(tree, open, extentOf, gap) {
  const order = [{ id: 0, depth: 0, across: 0 }];
  for (const item of order) {
    const ids = open.has(item.id) ? tree.children[item.id] : [];
    item.children = ids.map((id) => ({ id, depth: item.depth + 1, across: 0 }));
    order.push(...item.children);
  }
  for (const item of [...order].reverse()) {
    const lows = [];
    const highs = [];
    for (const child of item.children) {
      const overlaps = child.lows.slice(0, highs.length).map((low, at) => highs[at] + gap - low);
      child.across = Math.max(0, ...overlaps);
      child.lows.forEach((low, at) => {
        lows[at] ??= low + child.across;
        highs[at] = child.highs[at] + child.across;
      });
      child.lows = child.highs = null;
    }
    const middle = (item.children.at(-1)?.across ?? 0) / 2;
    for (const child of item.children) child.across -= middle;
    const [before, after] = extentOf(item.id);
    item.lows = [-before, ...lows.map((low) => low - middle)];
    item.highs = [after, ...highs.map((high) => high - middle)];
  }
  const low = Math.min(...order[0].lows);
  const breadth = Math.max(...order[0].highs) - low;
  order[0].across = -low;
  for (const item of order) for (const child of item.children) child.across += item.across;
  return { order, breadth };
}

/**
 * Returns how far the tree may rise into the top bar, which it can if its root falls in the gap
 * between the legend and the tools.
 */
function riseIntoBar(root, across, breadth, { width, bar }) {
  const scale = Math.min(width / breadth, LARGEST_FIT);
  const centres = [scale, SMALLEST_READABLE_SCALE].map(
    (k) => width / 2 + (across - breadth / 2) * k,
  );
  const half = (root.width / 2) * LARGEST_FIT + 12;
  const isClear = centres.every((x) => bar.gap[0] < x - half && x + half < bar.gap[1]);
  return isClear ? Math.min(bar.height, root.height) : 0;
}

/** Returns the centre and size of each shown node. Levels spread out to fill `room`. */
export function placeNodes(tree, open, { sizeOf, density, sideways }, room) {
  const digits = String(tree.nodes.length - tree.inner.length).length;
  const isBeside = tree.hasSegments && !sideways && !density.narrow;
  const segmentOverhang = isBeside ? badgeWidth(digits) - SEGMENT_INSET : 0;
  const extentOf = (id) => {
    const { width, height, labelWidth, labelHeight } = sizeOf(id);
    if (sideways) return Array(2).fill(Math.max(height, labelHeight) / 2);
    return [Math.max(width / 2 + segmentOverhang, labelWidth / 2), Math.max(width, labelWidth) / 2];
  };
  const { order, breadth } = packSubtrees(tree, open, extentOf, density.gap);
  const rise = sideways ? 0 : riseIntoBar(sizeOf(0), order[0].across, breadth, room);
  const levels = [];
  for (const { id, depth } of order) {
    const size = sizeOf(id);
    levels[depth] ??= { card: 0, label: 0 };
    const level = levels[depth];
    level.card = Math.max(level.card, sideways ? size.width : size.height);
    level.label = Math.max(level.label, sideways ? size.labelWidth : size.labelHeight);
  }
  const hasFolds = order.some(({ id }) => tree.children[id].length && !open.has(id));
  const end = hasFolds || (tree.hasSegments && !isBeside) ? BADGE_ROOM : 0;
  const content = levels.reduce((sum, level) => sum + level.card + level.label, end);
  const spare = ((sideways ? room.width : room.height + rise) - content) / (levels.length - 1 || 1);
  const bend = clamp(spare, sideways ? 34 : density.bend, sideways ? 90 : 64);
  let reached = -bend;
  for (const level of levels) {
    level.start = reached + bend + level.label;
    reached = level.start + level.card;
  }
  const places = new Map();
  for (const { id, depth, across } of order) {
    const size = sizeOf(id);
    const along = levels[depth].start + (sideways ? size.width : size.height) / 2;
    const [x, y] = sideways ? [along, across] : [across, along];
    places.set(id, { ...size, x, y, labelStart: levels[depth].start - levels[depth].label });
  }
  const length = reached + end;
  const [width, height] = sideways ? [length, breadth] : [breadth, length];
  return { places, width, height, density, sideways, rise, segmentOverhang };
}

function isReadable(layout, room) {
  const scale = Math.min(room.width / layout.width, (room.height + layout.rise) / layout.height);
  return scale >= SMALLEST_READABLE_SCALE;
}

/**
 * Chooses a card style and the set of open nodes. It takes the largest cards at which the whole
 * tree is readable, or else the tree without the branches that no step shows. Failing that, it
 * takes tight cards and opens the path to `wanted`, then the longest-lasting splits for as long as
 * the result fits `foldedRoom`.
 */
export function arrange(tree, { measurer, sideways, unfolded, wanted }, room, foldedRoom) {
  const rootRoom = sideways ? 0 : Math.min(240, room.width / (tree.children[0].length + 1));
  const styles = [...DENSITIES, ...(unfolded ? BRIEF_DENSITIES : [FLAT_DENSITY])].map(
    (density) => ({
      density,
      sideways,
      sizeOf: cachedSizeOf(tree, density, measurer, rootRoom),
    }),
  );
  const everything = new Set(tree.inner);
  for (const open of [everything, new Set(tree.everSplit)]) {
    if (open.size > MOST_SPLITS_WORTH_TRYING_WHOLE) continue;
    const style = styles.find((one) => isReadable(placeNodes(tree, open, one, room), room));
    if (style) return { style, open, isWhole: true };
  }
  if (unfolded && tree.nodes.length > MOST_NODES_WORTH_FOLDING) {
    return { style: styles.at(-1), open: everything, isWhole: true };
  }
  const style = unfolded ? styles.at(-2) : styles.find((one) => one.density === FOLDED_DENSITY);
  const open = new Set(tree.path(wanted ?? 0).filter((id) => everything.has(id)));
  let tries = 0;
  for (const id of tree.everSplit) {
    if (tries > MOST_UNFOLDING_TRIES) break;
    if (open.has(id) || !open.has(tree.nodes[id].parent)) continue;
    tries += 1;
    open.add(id);
    if (!isReadable(placeNodes(tree, open, style, foldedRoom), foldedRoom)) open.delete(id);
  }
  return { style, open, isWhole: false };
}
