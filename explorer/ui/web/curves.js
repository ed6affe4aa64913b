// A line chart of a score by step. Lines are solid up to the playhead and faint beyond it, and
// dragging along the chart moves the playhead.

import {
  formatCount,
  html,
  pointerIn,
  setAttributes,
  shortNumber,
  svg,
} from "../../../engine/render/web/dom.js";
import { nearestIndex } from "../../../engine/render/web/playhead.js";
import { chart, lineKey, niceTicks } from "./chart.js";

const MOST_ERROR_BARS = 40;

function logTicks(low, high) {
  const [first, last] = [low, high].map((end) => Math.floor(Math.log10(end)));
  const powers = Array.from({ length: last - first + 1 }, (_, at) => 10 ** (first + at));
  const factors = powers.length > 4 ? [1] : [1, 5, 2];
  const values = factors.flatMap((factor) => powers.map((power) => power * factor));
  return values.filter((value) => low <= value && value <= high);
}

/** Draws separate error bars, or one band if there are too many to tell apart. */
function errorBars(xs, lows, highs, color) {
  if (xs.length <= MOST_ERROR_BARS) {
    const d = xs.map((x, at) => `M${x - 2} ${lows[at]}h4m-2 0V${highs[at]}m-2 0h4`).join("");
    return svg("path", { class: "error-bars", d, stroke: color });
  }
  const edge = (ys) => xs.map((x, at) => `${x.toFixed(1)},${ys[at].toFixed(1)}`);
  const points = [...edge(lows), ...edge(highs).reverse()].join(" ");
  return svg("polygon", { class: "error-bars", points, fill: color });
}

/** Builds a `CurvesView`. */
export function curves(view, context) {
  const { playhead } = context;
  const { x, series, log, percent, rings = [], ceiling = Infinity } = view;
  const [levelName, level] = view.level ?? [];
  const all = series
    .flatMap(({ values, low = [], high = [] }) => [...values, ...low, ...high])
    .concat(level ?? [])
    .filter((value) => value !== null);
  const least = Math.min(...all);
  const most = Math.min(Math.max(...all), ceiling);
  const margin = (most - least || Math.abs(most) || 1) * 0.08;
  const low = least < 0 ? least - margin : Math.max(0, least - margin);
  const high = most + margin;
  const [first, last] = [Math.min(...x), Math.max(...x)];
  const transform = log ? Math.log : (value) => value;
  const across = (value) =>
    (transform(value) - transform(first)) / (transform(last) - transform(first) || 1);
  const up = (value) => Math.min((value - low) / (high - low), 1);
  const text = (value, digits, ends) =>
    percent ? `${shortNumber(value * 100, digits)}%` : shortNumber(value, digits, ends);

  const readings = series.map(() => html("b"));
  const keys = series.map((line, at) => lineKey(line, readings[at]));
  if (levelName)
    keys.push(html("span", { class: "key" }, html("i", { class: "dotted" }), levelName));
  const frame = {
    kind: ["curves", view.wide && "wide", view.tall && "tall", view.unfaded && "unfaded"]
      .filter(Boolean)
      .join(" "),
    title: view.title,
    legend: html("div", { class: "legend" }, ...keys),
    xName: view.xName,
    grid: true,
    xTicks: (count) =>
      (log ? logTicks(first, last) : niceTicks(first, last, count * 1.5, 1)).map((value) => ({
        at: across(value),
        text: Number.isInteger(value) && value < 1e4 ? formatCount(value) : shortNumber(value),
      })),
    yTicks: (count) =>
      niceTicks(low, high, Math.max(count, 3.5)).map((value) => ({
        at: up(value),
        text: text(value, 6, [low, high]),
      })),
  };

  return chart(frame, context, (plot, box) => {
    const xs = x.map((value) => box.x(across(value)));
    const cursor = svg("path", { class: "cursor" });
    plot.append(cursor);
    const heights = (values) => values.map((value) => box.y(up(value)));
    if (level !== undefined) {
      plot.append(
        svg("path", { class: "level", d: `M${box.left} ${heights([level])}h${box.width}` }),
      );
    }
    const lines = series.map(({ values, color, dashed, ...bars }) => {
      const ys = heights(values);
      const known = (list) => list.filter((_, at) => values[at] !== null);
      if (bars.low) {
        const ends = [bars.low, bars.high].map((end) => known(heights(end)));
        plot.append(errorBars(known(xs), ...ends, color));
      }
      const points = ys.map((y, at) =>
        values[at] === null ? "" : `${xs[at].toFixed(1)},${y.toFixed(1)}`,
      );
      const style = { stroke: color, "stroke-dasharray": dashed ? "5 3" : null };
      const past = svg("polyline", { class: "past", ...style });
      const dot = svg("circle", { class: "reading", r: 4, fill: color });
      plot.append(
        svg("polyline", { class: "all-steps", points: points.join(" "), ...style }),
        past,
        dot,
      );
      return { ys, points, past, dot };
    });
    for (const [step, line, label] of rings) {
      const ring = {
        class: "best",
        cx: xs[step],
        cy: lines[line].ys[step],
        r: 7,
        "data-step": step,
      };
      plot.append(svg("circle", ring, svg("title", {}, `${label}. Click to go there.`)));
    }
    plot.onpointerdown = plot.onpointermove = (event) => {
      const at = pointerIn(plot, event).x;
      const ringStep = event.type === "pointerdown" ? event.target.dataset.step : undefined;
      if (event.buttons === 1) playhead.seek(Number(ringStep ?? nearestIndex(xs, at)));
    };
    return (step) => {
      cursor.setAttribute("d", `M${xs[step]} ${box.top}v${box.height}`);
      lines.forEach(({ ys, points, past, dot }, at) => {
        past.setAttribute("points", points.slice(0, step + 1).join(" "));
        const value = series[at].values[step];
        setAttributes(dot, { cx: xs[step], cy: ys[step], r: value === null ? 0 : 4 });
        readings[at].textContent = value === null ? "–" : text(value, 3);
      });
    };
  });
}
