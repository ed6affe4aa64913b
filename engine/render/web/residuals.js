// What is left to explain in each row, on one scale for all steps so that it is seen to shrink.

import { chart, columnTicks, roundValues, shortNumber } from "./chart.js";
import { svg } from "./dom.js";

export function residuals({ title, x, places, heights, largest }, context) {
  const up = (share) => 0.5 + share * 0.48;
  const frame = {
    kind: "residuals",
    title,
    xName: x.name,
    grid: true,
    xTicks: (count) => columnTicks(x, count),
    yTicks: (count) =>
      roundValues(-largest, largest, Math.max(count, 4)).map((value) => ({
        at: up(value / largest),
        text: shortNumber(value),
      })),
  };
  return chart(frame, context, (plot, box) => {
    const dots = places.map((place) => svg("circle", { cx: box.x(place).toFixed(1), r: 2 }));
    const zero = svg("path", { class: "zero", d: `M${box.left} ${box.y(0.5)}h${box.width}` });
    plot.append(zero, svg("g", { class: "dots" }, ...dots));
    return (step) => {
      for (const [at, dot] of dots.entries()) {
        dot.setAttribute("cy", box.y(up(heights[step][at] / 1000)).toFixed(1));
      }
    };
  });
}
