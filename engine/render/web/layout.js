// Where the cards go: a tidy layout, and the choice of what to fold so that the rest is readable.

import { clamp } from "./dom.js";
import { BRIEF_DENSITIES, DENSITIES, SMALLEST_READABLE_SCALE, sizer } from "./measuring.js";

const BADGE_ROOM = 16;
const MOST_UNFOLDING_TRIES = 80;
// Beyond this, the shape of the whole says more than the words of a part.
const MOST_NODES_WORTH_FOLDING_IN_A_RACE = 19;
const MOST_NODES_WORTH_TRYING_WHOLE = 200;

// Pushes subtrees together until their outlines touch, and centres each parent over its children.
// Returns the open nodes, parents first, each with its depth and its place across the tree.
function pack(tree, open, breadthOf, gap) {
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
    const half = breadthOf(item.id) / 2;
    item.lows = [-half, ...lows.map((low) => low - middle)];
    item.highs = [half, ...highs.map((high) => high - middle)];
  }
  const low = Math.min(...order[0].lows);
  const breadth = Math.max(...order[0].highs) - low;
  order[0].across = -low;
  for (const item of order) for (const child of item.children) child.across += item.across;
  return { order, breadth };
}

// Gives each shown node the centre of its card. Levels spread out to use `room` if there is more.
export function place(tree, open, { sizeOf, density, sideways }, room) {
  const breadthOf = (id) => {
    const size = sizeOf(id);
    return sideways
      ? Math.max(size.height, size.labelHeight)
      : Math.max(size.width, size.labelWidth);
  };
  const { order, breadth } = pack(tree, open, breadthOf, density.gap);
  const levels = [];
  for (const { id, depth } of order) {
    const size = sizeOf(id);
    levels[depth] ??= { card: 0, label: 0 };
    const level = levels[depth];
    level.card = Math.max(level.card, sideways ? size.width : size.height);
    level.label = Math.max(level.label, sideways ? size.labelWidth : size.labelHeight);
  }
  const content = levels.reduce((sum, level) => sum + level.card + level.label, BADGE_ROOM);
  const spare = ((sideways ? room.width : room.height) - content) / (levels.length - 1 || 1);
  const bend = clamp(spare, sideways ? 34 : density.brief ? 19 : 24, sideways ? 90 : 64);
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
  const length = reached + BADGE_ROOM;
  const [width, height] = sideways ? [length, breadth] : [breadth, length];
  return { places, width, height, density, sideways };
}

function isReadable(layout, room) {
  const scale = Math.min(room.width / layout.width, room.height / layout.height);
  return scale >= SMALLEST_READABLE_SCALE;
}

// The roomiest cards at which the whole tree is readable. Failing that, tight cards, with the
// splits that last longest unfolded for as long as the result fits in `foldedRoom`.
export function arrange(tree, { ruler, sideways, unfolded }, room, foldedRoom) {
  const styles = [...DENSITIES, ...(unfolded ? BRIEF_DENSITIES : [])].map((density) => ({
    density,
    sideways,
    sizeOf: sizer(tree.nodes, density, ruler, sideways ? 0 : Math.min(190, room.width / 3)),
  }));
  const everything = new Set(tree.inner);
  if (tree.nodes.length <= MOST_NODES_WORTH_TRYING_WHOLE) {
    const style = styles.find((one) => isReadable(place(tree, everything, one, room), room));
    if (style) return { style, open: everything };
  }
  if (unfolded && tree.nodes.length > MOST_NODES_WORTH_FOLDING_IN_A_RACE) {
    return { style: styles.at(-1), open: everything };
  }
  const style = styles.at(unfolded ? -2 : -1);
  const open = new Set(tree.inner.slice(0, 1));
  let tries = 0;
  for (const id of tree.inner.slice(1)) {
    if (tries > MOST_UNFOLDING_TRIES) break;
    if (!open.has(tree.nodes[id].parent)) continue;
    tries += 1;
    open.add(id);
    if (!isReadable(place(tree, open, style, foldedRoom), foldedRoom)) open.delete(id);
  }
  return { style, open };
}
