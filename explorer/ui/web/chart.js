// The frame, axes and ticks that all the charts that follow playback share.

import { html, onResize, shortNumber, svg, TextMeasurer } from "../../../engine/render/web/dom.js";
import { unpack } from "./unpacking.js";

const TICK_SIZE = 11;
const DAY_MS = 86400000;

/** Returns about `count` round values from `low` to `high`, at least `leastStep` apart. */
export function niceTicks(low, high, count, leastStep = 0) {
  const rough = Math.max((high - low) / Math.max(count, 1), leastStep) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.8);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, at) => (first + at) * step + 0);
}

/**
 * Returns the ticks of a column's axis. Each has a position `at` from 0 to 1 and a `text`. The tick
 * of a category also has the width of its `band`.
 */
export function columnTicks(axis, count) {
  if (!axis) return [];
  const { low, high, bands, share, dates } = axis;
  const text = (value) =>
    dates
      ? new Date(value * DAY_MS).toISOString().slice(0, 10)
      : shortNumber(value, 8, [low, high]);
  const ticks = bands.length
    ? bands.map((band, at) => ({
        at: (at + 0.5) / bands.length,
        text: band,
        band: 1 / bands.length,
      }))
    : niceTicks(low, high, dates ? count / 2 : count, dates ? 1 : 0).map((value) => ({
        at: (value - low) / (high - low),
        text: text(value),
      }));
  const scaled = ticks.map((tick) => ({ ...tick, at: tick.at * share, band: tick.band * share }));
  return share < 1 ? [{ at: (1 + share) / 2, text: "missing" }, ...scaled] : scaled;
}

/** Returns a line's entry in a legend, followed by the element `reading` if it is given. */
export function lineKey({ name, color, dashed }, reading) {
  const sample = html("i", { class: dashed ? "dashed" : "solid", style: `color: ${color}` });
  return html("span", { class: "key" }, sample, name, reading);
}

function shortenTicks(ticks, room, measurer) {
  const texts = ticks.map((tick) => tick.text);
  for (const [at, text] of measurer.shortenApart(texts, room).entries()) ticks[at].text = text;
}

/** Drops each tick whose label would overlap that of an earlier tick. */
function withoutOverlaps(ticks, length, sizeOf) {
  const kept = [];
  for (const tick of ticks) {
    const clashes = (other) =>
      Math.abs(other.at - tick.at) * length < (sizeOf(other) + sizeOf(tick)) / 2 + 2;
    if (!kept.some(clashes)) kept.push(tick);
  }
  return kept;
}

/**
 * Returns the axes and the plot's box, whose `x` and `y` turn positions from 0 to 1 into pixels.
 */
function drawAxes({ xName, yName, xTicks, yTicks, grid, labelRoom = 56 }, width, height, measurer) {
  const [top, bottom] = [6, height - 32];
  const rows = withoutOverlaps(yTicks((bottom - top) / 42), bottom - top, () => TICK_SIZE);
  shortenTicks(rows, labelRoom, measurer);
  const left = (yName ? 20 : 4) + Math.max(0, ...rows.map((tick) => measurer.width(tick.text))) + 4;
  const box = { left, top, width: width - left - 8, height: bottom - top };
  box.x = (at) => left + at * box.width;
  box.y = (at) => bottom - at * box.height;
  const columns = xTicks(box.width / 56);
  const bands = columns.filter((tick) => tick.band);
  shortenTicks(bands, Math.max(bands[0]?.band * box.width - 3, 30), measurer);
  const label = (text, attributes) => svg("text", attributes, text);
  const turned = `translate(11 ${box.y(0.5)}) rotate(-90)`;
  const parts = [
    ...rows.map(({ at, text }) => label(text, { class: "end", x: left - 5, y: box.y(at) + 4 })),
    ...(grid ? rows : []).map(({ at }) => svg("path", { d: `M${left} ${box.y(at)}h${box.width}` })),
    ...withoutOverlaps(
      columns,
      box.width,
      (tick) => measurer.width(tick.text) + (tick.band ? 0 : 4),
    ).map(({ at, text }) =>
      label(text, { x: Math.min(box.x(at), width - measurer.width(text) / 2), y: bottom + 14 }),
    ),
    label(measurer.shorten(xName, box.width), { class: "name", x: box.x(0.5), y: height - 4 }),
    yName && label(measurer.shorten(yName, box.height), { class: "name", transform: turned }),
  ];
  return { box, axes: svg("g", { class: "axes" }, ...parts) };
}

/**
 * Returns a chart with its title, legend and axes. Once the `packed` arrays are unpacked, and after
 * each resize, it calls `draw(plot, box, area)`, which fills the plot and returns the function to
 * call at each step.
 */
export function chart(
  { kind, title, note, legend, packed = [], ...frame },
  { playhead, signal },
  draw,
) {
  const plot = svg("svg", { role: "img", "aria-label": title });
  const area = html("div", { class: "plot" }, plot);
  let showStep = () => {};
  const redraw = (width, height) => {
    const { box, axes } = drawAxes(frame, width, height, new TextMeasurer(area, TICK_SIZE));
    plot.replaceChildren(axes);
    showStep = draw(plot, box, area);
    showStep(playhead.step);
  };
  unpack(packed).then(() => onResize(area, signal, redraw));
  playhead.on("step", signal, (step) => showStep(step));
  const head = html("div", { class: "chart-head" }, html("h3", {}, title), legend);
  const noteLine = note && html("p", { class: "note" }, note);
  return html("div", { class: `chart ${kind}` }, head, noteLine, area);
}
