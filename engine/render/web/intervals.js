// A table in which each row has estimates with their intervals, all drawn on one scale.

import { button, html, scrollToRow } from "./dom.js";

const asPercent = (place) => `${(place * 100).toFixed(2)}%`;
const spanStyle = (low, high) => `left: ${asPercent(low)}; width: ${asPercent(high - low)}`;

function estimate({ at, low, high, color, hollow, label }) {
  return html(
    "div",
    { class: "estimate", style: `--tone: ${color}`, title: label },
    html("i", { class: "interval", style: spanStyle(low, high) }),
    html("i", { class: hollow ? "centre hollow" : "centre", style: `left: ${asPercent(at)}` }),
  );
}

function scaleCell({ estimates = [], rug = [] }, { rule, band }) {
  return html(
    "td",
    { class: "scale" },
    band && html("i", { class: "band", style: spanStyle(...band) }),
    band && html("i", { class: "reference", style: `left: ${asPercent(rule)}` }),
    ...rug.map((at) => html("i", { class: "rug-tick", style: `left: ${asPercent(at)}` })),
    ...estimates.map(estimate),
  );
}

function intervalRow(row, axis, reveal) {
  const chips = (row.chips ?? []).flatMap(([text, fullText], at) => [
    at && row.joined && html("small", {}, row.joined),
    html("span", { class: "chip", title: fullText }, text),
  ]);
  const tag = row.tag && html("small", { class: row.tone, title: row.tagHelp }, row.tag);
  const onclick = row.node === undefined ? undefined : () => reveal(row.node);
  const label = `Show segment ${row.badge} in the tree`;
  const badge = row.badge && button(label, row.badge, () => {}, "row-number");
  const title = row.name && html("b", {}, row.name);
  const name = html("div", { class: "named" }, badge, title, ...chips);
  return html(
    "tr",
    { class: ["faint", "opens", "marked"].filter((flag) => row[flag]).join(" "), onclick },
    html("th", { scope: "row" }, name),
    axis && scaleCell(row, axis),
    ...row.cells.map((text) => html("td", {}, text)),
    html("td", { class: "verdict" }, tag),
  );
}

/** Builds an `IntervalView`. */
export function intervals({ headings, rows, axis, keys, note, wordy }, { playhead, signal }) {
  const [first, ...rest] = headings.map((text) => html("th", { scope: "col" }, text));
  const ticks = axis?.ticks.map(([at, text]) =>
    html("span", { style: `left: ${asPercent(at)}` }, text),
  );
  const head = html("tr", {}, first, axis && html("th", { class: "scale" }, ...ticks), ...rest);
  const lines = rows.map((row) => intervalRow(row, axis, (node) => playhead.emit("reveal", node)));
  const body = html("tbody", {}, ...lines);
  const scroller = html(
    "div",
    { class: "scroller", tabindex: 0 },
    html("table", {}, html("thead", {}, head), body),
  );

  /** Marks the rows of the leaves under the selected node, and scrolls to the first. */
  function markLeaves(nodes) {
    const isCurrent = rows.map((row) => Boolean(nodes?.has(row.node)));
    lines.forEach((line, at) => {
      line.setAttribute("aria-current", isCurrent[at]);
    });
    if (isCurrent.includes(true)) scrollToRow(scroller, lines[isCurrent.indexOf(true)]);
  }

  playhead.on("focus", signal, markLeaves);
  const legend = keys.map(({ label, color, hollow }) =>
    html(
      "span",
      { class: "key", style: `--tone: ${color}` },
      html("i", { class: hollow ? "centre hollow" : "centre" }),
      label,
    ),
  );
  return html(
    "div",
    { class: wordy ? "intervals wordy" : "intervals" },
    scroller,
    html("div", { class: "intervals-foot" }, ...legend, html("p", {}, note)),
  );
}
