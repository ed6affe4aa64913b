// A scatter plot of the training rows, over the model's decision regions or under its fitted curve.

import { clamp, html, setAttributes, svg } from "../../../engine/render/web/dom.js";
import { chart, columnTicks, lineKey } from "./chart.js";
import { predictionGridAt } from "./prediction-grid.js";

const LONGEST_TRAIL = 30;
// Each class has a shape as well as a colour, for readers who cannot tell colours apart.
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

/** Shades each cell, and returns an SVG path along the borders between regions. */
function paintRegions(canvas, view, { labels, values }, box) {
  const { cells, ramp } = view;
  const rows = values.length / cells;
  const palette = (ramp ?? view.colors).map(channels);
  const image = new ImageData(cells, rows);
  values.forEach((value, cell) => {
    const certainty = (value - 1 / palette.length) / (1 - 1 / palette.length);
    const pixel = 4 * ((rows - 1 - Math.floor(cell / cells)) * cells + (cell % cells));
    image.data.set(palette[ramp ? shadeOf(ramp, value) : labels[cell]], pixel);
    image.data[pixel + 3] = 255 * (ramp ? 0.36 : 0.08 + 0.34 * certainty);
  });
  setAttributes(canvas, { width: cells, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);

  // A single tree has few enough regions to outline them all, not only the class borders.
  const differ = (a, b) =>
    labels[a] !== labels[b] || (view.patches && Math.abs(values[a] - values[b]) > 1e-4);
  const [width, height] = [box.width / cells, box.height / rows];
  let path = "";
  for (let cell = 0; cell < labels.length; cell += 1) {
    const [column, row] = [cell % cells, Math.floor(cell / cells)];
    const from = () => `M${box.x(column / cells).toFixed(1)} ${box.y(row / rows).toFixed(1)}`;
    if (column && differ(cell, cell - 1)) path += `${from()}v${-height.toFixed(2)}`;
    if (row && differ(cell, cell - cells)) path += `${from()}h${width.toFixed(2)}`;
  }
  return path;
}

/**
 * Returns the SVG path of a fitted curve: a staircase or, if `sloped` is given, straight lines
 * through the middle of each run of cells.
 */
function curvePath(levels, share, box, sloped) {
  const firstMissingCell = Math.round(share * levels.length);
  const x = (cell) => box.x(cell / levels.length).toFixed(1);
  const steps = Array.from(levels, (level, cell) => {
    const y = box.y(clamp(level, 0, 1)).toFixed(1);
    if (!cell || cell === firstMissingCell) return `M${x(cell)} ${y}H${x(cell + 0.5)}`;
    if (!sloped) return `H${x(cell)}V${y}H${x(cell + 1)}`;
    return sloped[cell] === sloped[cell - 1] && cell < firstMissingCell
      ? ""
      : `L${x(cell + 0.5)} ${y}`;
  });
  return steps.join("");
}

/**
 * Adds the view's lines to the plot, and returns the function that updates them at each step. A
 * line with a `trail` also shows its last few steps, faintly.
 */
function drawLines(plot, { lines, pointsOf: [across], fullHeight, x }, box) {
  const sloped = x.bands.length ? null : across;
  const drawn = lines.map(({ color, thin }) => {
    const style = `stroke: ${color}`;
    const trail = svg("g");
    const latest = svg("path", { class: thin ? "fitted thin" : "fitted", style });
    plot.append(trail, latest);
    return { trail, latest, style, paths: [] };
  });
  return (step) => {
    lines.forEach(({ heights, since = 0, trail: hasTrail }, at) => {
      const { trail, latest, style, paths } = drawn[at];
      const pathAt = (one) => {
        const row = heights.at(one);
        paths[one] ??= curvePath(
          across.map((point) => row[point] / fullHeight),
          x.share,
          box,
          sloped,
        );
        return paths[one];
      };
      latest.setAttribute("d", step < since ? "" : pathAt(step));
      const length = hasTrail ? clamp(step - since, 0, LONGEST_TRAIL) : 0;
      const earlier = Array.from({ length }, (_, back) => pathAt(step - 1 - back));
      trail.replaceChildren(
        ...earlier.map((d) => svg("path", { class: "fitted trail", style, d })),
      );
    });
  };
}

function pointScale(points) {
  return clamp(Math.sqrt(300 / points.x.length), 1, 1.8);
}

function drawPoints({ points, colors, ramp, ringed }, box) {
  const style = `scale: ${pointScale(points).toFixed(2)}`;
  return points.x.map((x, at) => {
    const label = points.label?.[at] ?? 0;
    const fill = colors?.[label] ?? ramp?.[shadeOf(ramp, points.level[at])];
    const d = `M${box.x(x).toFixed(1)} ${box.y(points.y[at]).toFixed(1)}`;
    const kind = ringed?.[at] ? "ringed" : null;
    return svg("path", { d: d + SHAPES[label % SHAPES.length], fill, style, class: kind });
  });
}

function sizeByWeight(markers, { sizes, evenSize, points }, box, step) {
  const scale = (pointScale(points) * clamp(box.width / 300, 1, 1.4)) / evenSize;
  sizes.at(step).forEach((size, at) => {
    markers[at].style.scale = clamp(size * scale, 0.35, 9).toFixed(2);
  });
}

function pictureLegend({ leaves, lines = [] }) {
  if (leaves) return html("span", { class: "hint" }, "Click a point for its path");
  return html(
    "div",
    { class: "legend" },
    ...lines.filter(({ name }) => name).map((line) => lineKey(line)),
  );
}

/** Returns the thin lines that set the band of missing values apart from the values. */
function missingBandBreaks({ x, y }, box) {
  const vertical = x.share < 1 ? `M${box.x(x.share)} ${box.top}v${box.height}` : "";
  const horizontal = y?.share < 1 ? `M${box.left} ${box.y(y.share)}h${box.width}` : "";
  return svg("path", { class: "break", d: vertical + horizontal });
}

/** Builds a `PictureView`. */
export function picture(view, context) {
  const { playhead, signal } = context;
  const shading = html("canvas", { class: "shading" });
  let markers = [];
  playhead.on("focus", signal, (nodes) => {
    if (!view.leaves) return;
    for (const [at, marker] of markers.entries()) {
      marker.classList.toggle("elsewhere", Boolean(nodes) && !nodes.has(view.leaves[at]));
    }
  });
  playhead.on("trace", signal, () => {
    for (const marker of markers) marker.classList.remove("traced");
  });

  function traceRow(event) {
    const at = markers.indexOf(event.target);
    playhead.emit("trace", view.leaves[at] ?? null);
    markers[at]?.classList.add("traced");
  }

  const frame = {
    kind: "picture",
    title: view.title,
    note: view.note,
    legend: pictureLegend(view),
    packed: [view.frames, view.sizes, ...(view.lines ?? []).map((line) => line.heights)],
    xName: view.x.name,
    yName: view.y?.name,
    grid: view.curve,
    xTicks: (count) => columnTicks(view.x, count),
    yTicks: (count) => columnTicks(view.y, Math.max(count, 3)),
  };
  return chart(frame, context, (plot, box, area) => {
    markers = drawPoints(view, box);
    const classes = [view.leaves && "pickable", view.sizes && "weighted", view.muted && "muted"];
    const points = svg(
      "g",
      { class: ["points", ...classes].filter(Boolean).join(" ") },
      ...markers,
    );
    const line = svg("path", { class: view.curve ? "fitted" : "borders" });
    plot.append(...(view.curve ? [points, line] : [line, missingBandBreaks(view, box), points]));
    if (view.leaves) plot.onclick = traceRow;
    for (const side of ["left", "top", "width", "height"]) shading.style[side] = `${box[side]}px`;
    if (!view.curve) area.prepend(shading);
    const showLines = view.lines && drawLines(plot, view, box);
    return (step) => {
      if (view.sizes) sizeByWeight(markers, view, box, step);
      if (showLines) return showLines(step);
      const surface = predictionGridAt(view, step);
      const d = view.curve
        ? curvePath(surface.values, view.x.share, box)
        : paintRegions(shading, view, surface, box);
      line.setAttribute("d", d);
    };
  });
}
