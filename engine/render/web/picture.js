// Rows as points, over the model's regions or under its fitted curve.

import { chart, columnTicks } from "./chart.js";
import { clamp, html, setAttributes, svg } from "./dom.js";
import { surfaceAt } from "./surface.js";

// A class has a shape as well as a colour.
const SHAPES = [
  "m-2.6 0a2.6 2.6 0 1 0 5.2 0a2.6 2.6 0 1 0-5.2 0",
  "m0-3.3l3.1 5.5h-6.2z",
  "m-2.3-2.3h4.6v4.6h-4.6z",
  "m0-3.3l3.3 3.3-3.3 3.3-3.3-3.3z",
  "m0 3.3l3.1-5.5h-6.2z",
];

function channels(color) {
  return [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16));
}

function shadeOf(ramp, level) {
  return Math.round(clamp(level, 0, 1) * (ramp.length - 1));
}

// Shades each cell, and returns a path along the borders between regions.
function paintRegions(canvas, view, grids, box) {
  const { cells, ramp, outlined } = view;
  const rows = grids[0].length / cells;
  const palette = (ramp ?? view.colors).map(channels);
  const image = new ImageData(cells, rows);
  const winners = new Uint8Array(cells * rows);
  for (let cell = 0; cell < winners.length; cell += 1) {
    let winner = 0;
    for (let label = 1; label < grids.length; label += 1) {
      if (grids[label][cell] > grids[winner][cell]) winner = label;
    }
    winners[cell] = winner;
    const value = grids[winner][cell];
    const certainty = (value - 1 / grids.length) / (1 - 1 / grids.length);
    const pixel = 4 * ((rows - 1 - Math.floor(cell / cells)) * cells + (cell % cells));
    image.data.set(palette[ramp ? shadeOf(ramp, value) : winner], pixel);
    image.data[pixel + 3] = 255 * (ramp ? 0.36 : 0.08 + 0.34 * certainty);
  }
  setAttributes(canvas, { width: cells, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);

  const differ = (a, b) =>
    winners[a] !== winners[b] ||
    (outlined && Math.abs(grids[winners[a]][a] - grids[winners[a]][b]) > 1e-4);
  const [width, height] = [box.width / cells, box.height / rows];
  let path = "";
  for (let cell = 0; cell < winners.length; cell += 1) {
    const [column, row] = [cell % cells, Math.floor(cell / cells)];
    const from = () => `M${box.x(column / cells).toFixed(1)} ${box.y(row / rows).toFixed(1)}`;
    if (column && differ(cell, cell - 1)) path += `${from()}v${-height.toFixed(2)}`;
    if (row && differ(cell, cell - cells)) path += `${from()}h${width.toFixed(2)}`;
  }
  return path;
}

function curvePath(levels, share, box) {
  const firstGapCell = Math.round(share * levels.length);
  const steps = Array.from(levels, (level, cell) => {
    const y = box.y(clamp(level, 0, 1)).toFixed(1);
    const start = cell && cell !== firstGapCell ? `V${y}` : `M${box.x(cell / levels.length)} ${y}`;
    return `${start}H${box.x((cell + 1) / levels.length).toFixed(1)}`;
  });
  return steps.join("");
}

function drawPoints({ points, colors, ramp }, box) {
  const style = `scale: ${clamp(Math.sqrt(300 / points.x.length), 1, 1.8).toFixed(2)}`;
  return points.x.map((x, at) => {
    const label = points.label?.[at] ?? 0;
    const fill = colors?.[label] ?? ramp?.[shadeOf(ramp, points.level[at])];
    const d = `M${box.x(x).toFixed(1)} ${box.y(points.y[at]).toFixed(1)}`;
    return svg("path", { d: d + SHAPES[label % SHAPES.length], fill, style });
  });
}

// A thin break sets the band of gaps apart from the values.
function gapBreaks({ x, y }, box) {
  const upright = x.share < 1 ? `M${box.x(x.share)} ${box.top}v${box.height}` : "";
  const level = y?.share < 1 ? `M${box.left} ${box.y(y.share)}h${box.width}` : "";
  return svg("path", { class: "break", d: upright + level });
}

export function picture(view, context) {
  const { playhead, signal } = context;
  const shading = html("canvas", { class: "shading" });
  let marks = [];
  playhead.on("focus", signal, (nodes) => {
    if (!view.leaves) return;
    for (const [at, mark] of marks.entries()) {
      mark.classList.toggle("elsewhere", Boolean(nodes) && !nodes.has(view.leaves[at]));
    }
  });
  playhead.on("trace", signal, () => {
    for (const mark of marks) mark.classList.remove("traced");
  });

  function traceRow(event) {
    const at = marks.indexOf(event.target);
    playhead.emit("trace", view.leaves[at] ?? null);
    marks[at]?.classList.add("traced");
  }

  const frame = {
    kind: "picture",
    title: view.title,
    note: view.note,
    legend: view.leaves && html("span", { class: "hint" }, "Click a point for its path"),
    xName: view.x.name,
    yName: view.y?.name,
    grid: view.curve,
    xTicks: (count) => columnTicks(view.x, count),
    yTicks: (count) => columnTicks(view.y, Math.max(count, 3)),
  };
  return chart(frame, context, (plot, box, area) => {
    marks = drawPoints(view, box);
    const points = svg("g", { class: view.leaves ? "points pickable" : "points" }, ...marks);
    const line = svg("path", { class: view.curve ? "fitted" : "borders" });
    plot.append(...(view.curve ? [points, line] : [line, gapBreaks(view, box), points]));
    if (view.leaves) plot.onclick = traceRow;
    for (const side of ["left", "top", "width", "height"]) shading.style[side] = `${box[side]}px`;
    if (!view.curve) area.prepend(shading);
    return (step) => {
      const grids = surfaceAt(view, step);
      const d = view.curve
        ? curvePath(grids[0], view.x.share, box)
        : paintRegions(shading, view, grids, box);
      line.setAttribute("d", d);
    };
  });
}
