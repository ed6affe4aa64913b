// Error or loss by step: drawn as far as the playhead, faint beyond it. Dragging seeks.

import { chart, roundValues, shortNumber } from "./chart.js";
import { grouped, html, setAttributes, svg } from "./dom.js";
import { nearestIndex } from "./playhead.js";

function logValues(high) {
  const powers = Array.from({ length: Math.floor(Math.log10(high)) + 1 }, (_, at) => 10 ** at);
  const values = [1, 5, 2].flatMap((factor) => powers.map((power) => power * factor));
  return values.filter((value) => value <= high);
}

export function curves(view, context) {
  const { playhead } = context;
  const { x, series, log, percent, best } = view;
  const all = series.flatMap((line) => line.values);
  const [least, most] = [Math.min(...all), Math.max(...all)];
  const margin = (most - least || most || 1) * 0.08;
  const [low, high] = [Math.max(0, least - margin), most + margin];
  const [first, last] = [Math.min(...x), Math.max(...x)];
  const warp = log ? Math.log : (value) => value;
  const across = (value) => (warp(value) - warp(first)) / (warp(last) - warp(first) || 1);
  const up = (value) => (value - low) / (high - low);
  const text = (value, digits) =>
    percent ? `${shortNumber(value * 100, digits)}%` : shortNumber(value, digits);

  const readings = series.map(() => html("b"));
  const keys = series.map(({ name, color, dashed }, at) => {
    const sample = html("i", { class: dashed ? "dashed" : "solid", style: `color: ${color}` });
    return html("span", { class: "key" }, sample, name, readings[at]);
  });
  const frame = {
    kind: ["curves", view.wide && "wide", view.whole && "unfaded"].filter(Boolean).join(" "),
    title: view.title,
    legend: html("div", { class: "legend" }, ...keys),
    xName: view.xName,
    grid: true,
    xTicks: (count) =>
      (log ? logValues(last) : roundValues(first, last, count * 1.5, 1)).map((value) => ({
        at: across(value),
        text: grouped(value),
      })),
    yTicks: (count) =>
      roundValues(low, high, Math.max(count, 2.5)).map((value) => ({
        at: up(value),
        text: text(value, 6),
      })),
  };

  return chart(frame, context, (plot, box) => {
    const xs = x.map((value) => box.x(across(value)));
    const cursor = svg("path", { class: "cursor" });
    plot.append(cursor);
    const lines = series.map(({ values, color, dashed }) => {
      const ys = values.map((value) => box.y(up(value)));
      const points = ys.map((y, at) => `${xs[at].toFixed(1)},${y.toFixed(1)}`);
      const style = { stroke: color, "stroke-dasharray": dashed ? "5 3" : null };
      const past = svg("polyline", { class: "past", ...style });
      const dot = svg("circle", { class: "reading", r: 4, fill: color });
      plot.append(
        svg("polyline", { class: "whole", points: points.join(" "), ...style }),
        past,
        dot,
      );
      return { ys, points, past, dot };
    });
    if (best !== undefined) {
      const ring = { class: "best", cx: xs[best], cy: lines[0].ys[best], r: 7 };
      plot.append(
        svg("circle", ring, svg("title", {}, "Lowest on held-out rows. Click to go there.")),
      );
    }
    plot.onpointerdown = plot.onpointermove = (event) => {
      const at = event.clientX - plot.getBoundingClientRect().left;
      if (event.buttons === 1) playhead.seek(nearestIndex(xs, at));
    };
    return (step) => {
      cursor.setAttribute("d", `M${xs[step]} ${box.top}v${box.height}`);
      lines.forEach(({ ys, points, past, dot }, at) => {
        past.setAttribute("points", points.slice(0, step + 1).join(" "));
        setAttributes(dot, { cx: xs[step], cy: ys[step] });
        readings[at].textContent = text(series[at].values[step], 3);
      });
    };
  });
}
