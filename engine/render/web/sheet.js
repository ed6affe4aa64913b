// A sheet of paragraphs, equations and tables, which may have a page for each step.

import { html, shrinkToFit } from "./dom.js";

function numberTable({ headings, rows, bars = [], highlighted = [] }) {
  const head = html("tr", {}, ...headings.map((text) => html("th", { scope: "col" }, text)));
  const lines = rows.map((cells, at) =>
    html(
      "tr",
      {
        class: highlighted.includes(at) ? "chosen" : "",
        style: `--bar: ${(bars[at] ?? 0) * 100}%`,
      },
      ...cells.map((text) => html("td", { title: text }, text)),
    ),
  );
  const grid = html("table", {}, html("thead", {}, head), html("tbody", {}, ...lines));
  return html("div", { class: "table" }, grid);
}

function block(content) {
  if (typeof content === "string") return html("p", {}, content);
  if (content.rows) return numberTable(content);
  const { equations, highlighted = [] } = content;
  const line = (text, at) =>
    html("p", { class: highlighted.includes(at) ? "highlighted" : "" }, text);
  return html("div", { class: "equations" }, ...equations.map(line));
}

/** Builds a `SheetView`. */
export function sheet({ title, pages, wide, short }, { playhead, signal }) {
  const page = html("div", { class: "page", tabindex: 0 });
  const shrink = shrinkToFit(page, signal);
  const show = () => {
    page.replaceChildren(...pages[Math.min(playhead.step, pages.length - 1)].map(block));
    shrink();
  };
  playhead.on("step", signal, show);
  show();
  const kind = ["sheet", wide && "wide", short && "short"].filter(Boolean).join(" ");
  return html("div", { class: kind }, title && html("h3", {}, title), page);
}
