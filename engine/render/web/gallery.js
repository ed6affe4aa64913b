// The tops of many trees, small. The page of the current step is shown, and a click opens a tree.

import { legendItems } from "./chrome.js";
import { html, svg, whenSized } from "./dom.js";

const THUMB_WIDTH = 112;
const THUMB_HEIGHT = 98;

// Leaves are spread evenly, each parent stands over its children, and a branch's width is its rows.
function silhouette({ parents, shares, colors: shades }, colors) {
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
  const tips = points.map(
    ([cx, cy], id) =>
      !children[id].length && svg("circle", { cx, cy, r: 3.6, fill: colors[shades[id]] }),
  );
  return svg("svg", { viewBox: "0 0 100 70", "aria-hidden": "true" }, ...branches, ...tips);
}

export function gallery({ title, trees, colors, legend }, { playhead, signal, send }) {
  const wall = html("div", { class: "wall" });
  let [size, first, thumbs] = [0, null, []];

  function thumb(tree, at) {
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
      silhouette(tree, colors),
    );
  }

  function showStep() {
    if (!size) return;
    const { step } = playhead;
    const columns = Number(wall.style.getPropertyValue("--columns"));
    // It moves on by whole rows, so that the wall is full whenever it can be.
    const start = Math.max(0, Math.ceil(step / columns) * columns - size);
    if (start !== first) {
      first = start;
      thumbs = trees.slice(first, first + size).map(thumb);
      wall.replaceChildren(...thumbs);
    }
    thumbs.forEach((button, at) => {
      button.className = first + at >= step ? "coming" : first + at + 1 === step ? "newest" : "";
    });
  }

  whenSized(wall, signal, (width, height) => {
    const columns = Math.max(1, Math.floor(width / THUMB_WIDTH));
    const rows = Math.max(1, Math.floor(height / THUMB_HEIGHT));
    wall.style.cssText = `--columns: ${columns}; --rows: ${rows}`;
    [size, first] = [columns * rows, null];
    showStep();
  });
  playhead.on("step", signal, showStep);
  const keys = html("div", { class: "legend" }, ...legendItems(legend));
  const head = html("div", { class: "chart-head" }, html("h3", {}, title), keys);
  return html("div", { class: "chart gallery" }, head, wall);
}
