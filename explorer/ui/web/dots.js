// A dot plot of one value for each row. All steps share one scale, so that the values can be seen
// to shrink or settle.

import { html, shortNumber, svg } from "../../../engine/render/web/dom.js";
import { chart, columnTicks, niceTicks } from "./chart.js";

/** Builds a `DotsView`. */
export function dots({ title, hint, x, places, layers, low, high, fullHeight }, context) {
  const inset = (share) => 0.02 + 0.96 * share;
  const up = (value) => inset((value - low) / (high - low));
  const frame = {
    kind: "by-row",
    title,
    legend: html("span", { class: "hint" }, hint),
    packed: layers,
    xName: x.name,
    grid: true,
    xTicks: (count) => columnTicks(x, count),
    yTicks: (count) =>
      niceTicks(low, high, Math.max(count, 4)).map((value) => ({
        at: up(value),
        text: shortNumber(value, 8, [low, high]),
      })),
  };
  return chart(frame, context, (plot, box) => {
    if (low < 0 && high > 0) {
      plot.append(svg("path", { class: "zero", d: `M${box.left} ${box.y(up(0))}h${box.width}` }));
    }
    const xs = places.map((place) => box.x(place).toFixed(1));
    const paths = layers.map((_, at) =>
      svg("path", { class: at === layers.length - 1 ? "dots" : "dots behind" }),
    );
    plot.append(...paths);
    return (step) => {
      layers.forEach((layer, at) => {
        const ys = Array.from(layer.at(step), (y) => box.y(inset(y / fullHeight)).toFixed(1));
        paths[at].setAttribute("d", xs.map((across, row) => `M${across} ${ys[row]}h0`).join(""));
      });
    };
  });
}
