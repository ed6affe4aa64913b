// A table whose rows can be clicked, either to move the playhead or to send the server a message.

import { html, onResize, scrollToRow } from "../../../engine/render/web/dom.js";

/** Builds a `TableView`. */
export function table({ headings, rows, note, sends, short }, { playhead, signal, send }) {
  function line(row) {
    const [first, ...rest] = row.cells;
    const flags = ["chosen", "faint", "tag"].filter((flag) => row[flag]);
    const opener = html("button", { type: "button", title: first }, html("span", {}, first));
    if (row.tag) opener.append(html("small", {}, row.tag));
    return html(
      "tr",
      {
        class: flags.join(" "),
        style: `--bar: ${(row.bar ?? 0) * 100}%`,
        "aria-current": Boolean(row.current),
        onclick: () => (sends ? send(sends, row.message) : playhead.stepTo(row.step)),
      },
      html("td", {}, opener),
      ...rest.map((text) => html("td", {}, text)),
    );
  }

  const lines = rows.map(line);
  const head = html("tr", {}, ...headings.map((text) => html("th", { scope: "col" }, text)));
  const grid = html("table", {}, html("thead", {}, head), html("tbody", {}, ...lines));
  const scroller = html("div", { class: "scroller" }, grid);

  /** Marks the current row. If it is out of sight, the table scrolls, but never the page. */
  function showStep() {
    const at = rows.findIndex((row) => (sends ? row.current : row.step === playhead.step));
    scroller.querySelector('[aria-current="true"]')?.setAttribute("aria-current", false);
    if (at < 0) return;
    lines[at].setAttribute("aria-current", true);
    scrollToRow(scroller, lines[at]);
  }

  playhead.on("step", signal, showStep);
  onResize(scroller, signal, showStep);
  const noteLine = note && html("p", { class: "table-note" }, note);
  return html("div", { class: short ? "table short" : "table" }, scroller, noteLine);
}
