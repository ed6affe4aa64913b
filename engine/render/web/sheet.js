// Words and figures that change with the step.

import { html } from "./dom.js";

function figures({ headings, rows, bars = [], stressed = [] }) {
  const head = html("tr", {}, ...headings.map((text) => html("th", { scope: "col" }, text)));
  const lines = rows.map((cells, at) =>
    html(
      "tr",
      { class: stressed.includes(at) ? "chosen" : "", style: `--bar: ${(bars[at] ?? 0) * 100}%` },
      ...cells.map((text) => html("td", { title: text }, text)),
    ),
  );
  const grid = html("table", {}, html("thead", {}, head), html("tbody", {}, ...lines));
  return html("div", { class: "table" }, grid);
}

function block(content) {
  if (typeof content === "string") return html("p", {}, content);
  if (content.rows) return figures(content);
  const { sums, stressed = [] } = content;
  const line = (text, at) => html("p", { class: stressed.includes(at) ? "fresh" : "" }, text);
  return html("div", { class: "sums" }, ...sums.map(line));
}

export function sheet({ title, pages, wide, short }, { playhead, signal }) {
  const page = html("div", { class: "page", tabindex: 0 });
  const show = () => {
    page.replaceChildren(...pages[Math.min(playhead.step, pages.length - 1)].map(block));
  };
  playhead.on("step", signal, show);
  show();
  const kind = ["sheet", wide && "wide", short && "short"].filter(Boolean).join(" ");
  return html("div", { class: kind }, title && html("h3", {}, title), page);
}
