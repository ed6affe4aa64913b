// One row's contributions to its prediction, as bars to either side of zero.

import { html } from "../../../engine/render/web/dom.js";

function stepLine({ name, value, text, was, size, color }) {
  const extent = `left: ${50 + 50 * Math.min(size, 0)}%; width: ${50 * Math.abs(size)}%`;
  return html(
    "li",
    { class: size === null ? "total" : null },
    html("span", { title: `${name} ${value}` }, name, " ", html("small", {}, value)),
    html("b", {}, was && html("s", {}, was), text),
    size !== null && html("div", {}, html("i", { style: `${extent}; background: ${color}` })),
  );
}

/** Builds the list of contributions. A line whose `size` is null is a total, and has no bar. */
export function steps({ title, lines }) {
  const list = html("ol", { tabindex: 0 }, ...lines.map(stepLine));
  return html("div", { class: "steps" }, html("h3", {}, title), list);
}
