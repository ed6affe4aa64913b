// A grid of coloured cells. It either fills up step by step, or has a page of cells for each step.

import { legendItems } from "../../../engine/render/web/canvas-frame.js";
import { formatCount, html, svg } from "../../../engine/render/web/dom.js";
import { chart, niceTicks } from "./chart.js";

function cellTicks({ count, labels }, room, place) {
  if (labels) return labels.map((text, at) => ({ at: place((at + 0.5) / count), text }));
  const numbers = [1, ...niceTicks(2, count, room, 1)];
  return numbers.map((value) => ({ at: place((value - 0.5) / count), text: formatCount(value) }));
}

/** Builds a `MatrixView`. */
export function matrix(view, context) {
  const { x, y, cells, colors, perStep, paged } = view;
  const { playhead } = context;
  const canvas = html("canvas", { class: "shading" });
  const frame = {
    kind: "matrix",
    title: view.title,
    note: view.note,
    legend: html("div", { class: "legend" }, ...legendItems(view.legend)),
    packed: [cells],
    xName: x.name,
    yName: y.name,
    labelRoom: 130,
    xTicks: (count) => cellTicks(x, count, (share) => share),
    yTicks: (count) => cellTicks(y, count, (share) => 1 - share),
  };
  return chart(frame, context, (plot, box, area) => {
    const [width, height] = [box.width / x.count, box.height / y.count];
    const gap = Math.min(width, height) > 12 ? 2 : Number(Math.min(width, height) > 4);
    for (const side of ["left", "top", "width", "height"]) canvas.style[side] = `${box[side]}px`;
    canvas.width = box.width * devicePixelRatio;
    canvas.height = box.height * devicePixelRatio;
    const painter = canvas.getContext("2d");
    const cursor = svg("rect", { class: "latest", rx: 2 });
    area.prepend(canvas);
    plot.append(cursor);
    const corner = (cell) => [(cell % x.count) * width, Math.floor(cell / x.count) * height];
    const snapped = (length) => Math.round(length * devicePixelRatio);
    if (!paged) {
      plot.onclick = ({ offsetX, offsetY }) => {
        const column = Math.floor((offsetX - box.left) / width);
        const cell = Math.floor((offsetY - box.top) / height) * x.count + Math.max(column, 0);
        playhead.seek(Math.floor(cell / perStep) + 1);
      };
    }
    return (step) => {
      const values = cells.at(paged ? step : 0);
      painter.clearRect(0, 0, canvas.width, canvas.height);
      values.subarray(0, paged ? values.length : step * perStep).forEach((value, cell) => {
        if (value < 0) return;
        const [left, top] = corner(cell);
        const [right, bottom] = [left + width - gap, top + height - gap].map(snapped);
        painter.fillStyle = colors[value];
        painter.fillRect(snapped(left), snapped(top), right - snapped(left), bottom - snapped(top));
      });
      const [left, top] = corner((step - 1) * perStep);
      const isMarked = !paged && step > 0;
      cursor.style.cssText = isMarked
        ? `x: ${box.left + left - 1}px; y: ${box.top + top - 1}px; width: ${perStep * width}px; height: ${height}px`
        : "";
    };
  });
}
