// Rows of figures. A row can follow the playhead and seek it, or send the server a message.

import { html, whenSized } from "./dom.js";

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
        onclick: () => (sends ? send(sends, row.message) : playhead.nudge(row.step)),
      },
      html("td", {}, opener),
      ...rest.map((text) => html("td", {}, text)),
    );
  }

  const lines = rows.map(line);
  const head = html("tr", {}, ...headings.map((text) => html("th", { scope: "col" }, text)));
  const grid = html("table", {}, html("thead", {}, head), html("tbody", {}, ...lines));
  const scroller = html("div", { class: "scroller" }, grid);

  // Scrolls only the table, and only if the current row is out of sight.
  function showStep() {
    const at = rows.findIndex((row) => (sends ? row.current : row.step === playhead.step));
    scroller.querySelector('[aria-current="true"]')?.setAttribute("aria-current", false);
    if (at < 0) return;
    lines[at].setAttribute("aria-current", true);
    const top = lines[at].offsetTop - scroller.scrollTop;
    const isSeen =
      top >= head.offsetHeight && top + lines[at].offsetHeight <= scroller.clientHeight;
    if (!isSeen) scroller.scrollTop = lines[at].offsetTop - scroller.clientHeight / 2;
  }

  playhead.on("step", signal, showStep);
  whenSized(scroller, signal, showStep);
  const small = note && html("p", { class: "table-note" }, note);
  return html("div", { class: short ? "table short" : "table" }, scroller, small);
}
