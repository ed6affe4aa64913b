// A grid of thumbnails, each the top of one tree of an ensemble. The grid scrolls to the current
// step, and a click on a thumbnail opens its tree.

import { legendItems } from "../../../engine/render/web/canvas-frame.js";
import { html, onResize, svg } from "../../../engine/render/web/dom.js";

const THUMBNAIL_WIDTH = 112;
const THUMBNAIL_HEIGHT = 98;

/**
 * Draws a small tree. Leaves are spaced evenly, each parent is centred over its children, and a
 * branch is as wide as its share of the rows.
 */
function drawThumbnail({ parents, shares, colors: shades }, colors) {
  const children = parents.map(() => []);
  for (let id = 1; id < parents.length; id += 1) children[parents[id]].push(id);
  const spots = [];
  let leaves = 0;
  function place(id, depth) {
    const below = children[id].map((child) => place(child, depth + 1));
    if (!below.length) leaves += 1;
    spots[id] = { depth, x: below.length ? (below[0] + below.at(-1)) / 2 : leaves - 0.5 };
    return spots[id].x;
  }
  place(0, 0);
  const deepest = Math.max(3, ...spots.map((spot) => spot.depth));
  const points = spots.map(({ x, depth }) => [2 + (96 * x) / leaves, 5 + (60 * depth) / deepest]);
  const branches = points.slice(1).map(([x, y], at) => {
    const [fromX, fromY] = points[parents[at + 1]];
    const d = `M${fromX} ${fromY}C${fromX} ${y} ${x} ${fromY} ${x} ${y}`;
    return svg("path", { d, "stroke-width": 0.8 + 6 * shares[at + 1] });
  });
  const leafDots = points.map(
    ([cx, cy], id) =>
      !children[id].length &&
      svg(
        "g",
        {},
        // A tint near the average is transparent, so each dot has a plain one under it.
        svg("circle", { cx, cy, r: 3.6, style: "fill: var(--line)" }),
        svg("circle", { cx, cy, r: 3.6, fill: colors[shades[id]] }),
      ),
  );
  return svg("svg", { viewBox: "0 0 100 70", "aria-hidden": "true" }, ...branches, ...leafDots);
}

/** Builds the gallery. A click on a tree sends the message "opened". */
export function gallery({ title, trees, colors, legend }, { playhead, signal, send }) {
  const grid = html("div", { class: "thumbnails" });
  let size = 0;
  let first = null;
  let buttons = [];

  function thumbnailButton(tree, at) {
    const step = first + at + 1;
    const open = () => {
      playhead.seek(step);
      send("opened", { step });
    };
    const hint = `Open tree ${step}: first split on ${tree.name}, ${tree.size}`;
    return html(
      "button",
      { type: "button", title: hint, "aria-label": hint, onclick: open },
      html("span", {}, html("small", {}, `${step} `), tree.name),
      drawThumbnail(tree, colors),
    );
  }

  function showStep() {
    if (!size) return;
    const { step } = playhead;
    const columns = Number(grid.style.getPropertyValue("--columns"));
    // Scrolling by whole rows keeps the grid as full as it can be.
    const start = Math.max(0, Math.ceil(step / columns) * columns - size);
    if (start !== first) {
      first = start;
      buttons = trees.slice(first, first + size).map(thumbnailButton);
      grid.replaceChildren(...buttons);
    }
    buttons.forEach((button, at) => {
      button.className = first + at >= step ? "coming" : first + at + 1 === step ? "newest" : "";
    });
  }

  onResize(grid, signal, (width, height) => {
    const columns = Math.max(1, Math.floor(width / THUMBNAIL_WIDTH));
    const rows = Math.max(1, Math.floor(height / THUMBNAIL_HEIGHT));
    grid.style.cssText = `--columns: ${columns}; --rows: ${rows}`;
    size = columns * rows;
    first = null;
    showStep();
  });
  playhead.on("step", signal, showStep);
  const keys = html("div", { class: "legend" }, ...legendItems(legend));
  const head = html("div", { class: "chart-head" }, html("h3", {}, title), keys);
  return html("div", { class: "chart gallery" }, head, grid);
}
