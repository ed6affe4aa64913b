// The frame and axes of the small charts that move with playback.

import { html, Ruler, svg, whenSized } from "./dom.js";
import { unpack } from "./unpacking.js";

const TICK_SIZE = 11;
const DAY_MS = 86400000;

export function shortNumber(value, digits = 3) {
  const size = Math.abs(value);
  const notation = size && size < 1e-4 ? "scientific" : size >= 1e4 ? "compact" : "standard";
  const options = { notation, maximumSignificantDigits: digits, useGrouping: false };
  if (notation === "standard" && size >= 100)
    options.maximumSignificantDigits = Math.max(digits, 4);
  return value.toLocaleString("en-US", options).replace("-", "−");
}

export function roundValues(low, high, count, leastStep = 0) {
  const rough = Math.max((high - low) / Math.max(count, 1), leastStep) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.8);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, at) => (first + at) * step + 0);
}

// Ticks are { at: 0 to 1, text }, and a band's tick also says how much room it has.
export function columnTicks(axis, count) {
  if (!axis) return [];
  const { low, high, bands, share, dates } = axis;
  const text = (value) =>
    dates ? new Date(value * DAY_MS).toISOString().slice(0, 10) : shortNumber(value, 8);
  const ticks = bands.length
    ? bands.map((band, at) => ({
        at: (at + 0.5) / bands.length,
        text: band,
        band: 1 / bands.length,
      }))
    : roundValues(low, high, dates ? count / 2 : count, dates ? 1 : 0).map((value) => ({
        at: (value - low) / (high - low),
        text: text(value),
      }));
  const scaled = ticks.map((tick) => ({ ...tick, at: tick.at * share, band: tick.band * share }));
  return share < 1 ? [{ at: (1 + share) / 2, text: "gaps" }, ...scaled] : scaled;
}

export function lineKey({ name, color, dashed }, reading) {
  const sample = html("i", { class: dashed ? "dashed" : "solid", style: `color: ${color}` });
  return html("span", { class: "key" }, sample, name, reading);
}

// Drops each tick whose label would run into an earlier one.
function spaced(ticks, length, sizeOf) {
  const kept = [];
  for (const tick of ticks) {
    const clashes = (other) =>
      Math.abs(other.at - tick.at) * length < (sizeOf(other) + sizeOf(tick)) / 2 + 2;
    if (!kept.some(clashes)) kept.push(tick);
  }
  return kept;
}

function drawAxes({ xName, yName, xTicks, yTicks, grid, labelRoom = 56 }, width, height, ruler) {
  const [top, bottom] = [6, height - 32];
  const rows = spaced(yTicks((bottom - top) / 42), bottom - top, () => TICK_SIZE);
  for (const tick of rows) tick.text = ruler.shorten(tick.text, labelRoom);
  const left = (yName ? 20 : 4) + Math.max(0, ...rows.map((tick) => ruler.width(tick.text))) + 4;
  const box = { left, top, width: width - left - 8, height: bottom - top };
  box.x = (at) => left + at * box.width;
  box.y = (at) => bottom - at * box.height;
  const columns = xTicks(box.width / 56);
  for (const tick of columns) {
    if (tick.band) tick.text = ruler.shorten(tick.text, Math.max(tick.band * box.width - 3, 30));
  }
  const label = (text, attributes) => svg("text", attributes, text);
  const turned = `translate(11 ${box.y(0.5)}) rotate(-90)`;
  const parts = [
    ...rows.map(({ at, text }) => label(text, { class: "end", x: left - 5, y: box.y(at) + 4 })),
    ...(grid ? rows : []).map(({ at }) => svg("path", { d: `M${left} ${box.y(at)}h${box.width}` })),
    ...spaced(columns, box.width, (tick) => ruler.width(tick.text) + 4 * !tick.band).map(
      ({ at, text }) =>
        label(text, { x: Math.min(box.x(at), width - ruler.width(text) / 2), y: bottom + 14 }),
    ),
    label(ruler.shorten(xName, box.width), { class: "name", x: box.x(0.5), y: height - 4 }),
    yName && label(ruler.shorten(yName, box.height), { class: "name", transform: turned }),
  ];
  return { box, axes: svg("g", { class: "axes" }, ...parts) };
}

// `draw(plot, box, area)` fills the plot at its current size, and returns what to do at each step.
// It waits for the `packed` arrays.
export function chart(
  { kind, title, note, legend, packed = [], ...frame },
  { playhead, signal },
  draw,
) {
  const plot = svg("svg", { role: "img", "aria-label": title });
  const area = html("div", { class: "plot" }, plot);
  let showStep = () => {};
  const redraw = (width, height) => {
    const { box, axes } = drawAxes(frame, width, height, new Ruler(area, TICK_SIZE));
    plot.replaceChildren(axes);
    showStep = draw(plot, box, area);
    showStep(playhead.step);
  };
  unpack(packed).then(() => whenSized(area, signal, redraw));
  playhead.on("step", signal, (step) => showStep(step));
  const head = html("div", { class: "chart-head" }, html("h3", { title }, title), legend);
  const small = note && html("p", { class: "note", title: note }, note);
  return html("div", { class: `chart ${kind}` }, head, small, area);
}
