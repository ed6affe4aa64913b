// A lesson's chart of the rows along one column, in a strip for each class, with a threshold that
// can be dragged through them.

import { pointerIn, svg } from "../../../engine/render/web/dom.js";
import { nearestIndex } from "../../../engine/render/web/playhead.js";
import { chart, columnTicks } from "./chart.js";

/** Builds the chart. Each step of the playback is one of the `cuts`. */
export function threshold({ title, note, x, classes, colors, points, cuts }, context) {
  const { playhead } = context;
  const frame = {
    kind: "threshold",
    title,
    note,
    xName: x.name,
    labelRoom: 76,
    xTicks: (count) => columnTicks(x, count),
    yTicks: () => classes.map((text, at) => ({ at: (at + 0.5) / classes.length, text })),
  };
  return chart(frame, context, (plot, box) => {
    const radius = points.x.length < 20 ? 9 : 3.5;
    const low = svg("rect", { class: "low-side", x: box.left, y: box.top, height: box.height });
    const handle = svg(
      "g",
      { class: "handle" },
      svg("path", { d: `M0 ${box.top}v${box.height}` }),
      svg("circle", { cy: box.top + 11, r: 11 }),
      svg("path", { class: "arrows", d: `M-3 ${box.top + 7}l-4 4 4 4m6 -8l4 4-4 4` }),
    );
    const marks = points.x.map((at, row) => {
      const place = { cx: box.x(at), cy: box.y(points.y[row]) };
      return svg("circle", { ...place, r: radius, fill: colors[points.label[row]], opacity: 0.85 });
    });
    plot.append(low, ...marks, handle);
    const xs = cuts.map(box.x);
    plot.onpointerdown = plot.onpointermove = (event) => {
      if (event.buttons === 1) playhead.seek(nearestIndex(xs, pointerIn(plot, event).x));
    };
    return (step) => {
      handle.setAttribute("transform", `translate(${xs[step]} 0)`);
      low.setAttribute("width", Math.max(0, xs[step] - box.left));
    };
  });
}
