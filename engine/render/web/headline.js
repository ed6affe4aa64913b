// The page's finding, and the scores at the current step.

import { html } from "./dom.js";

export function headline({ title, sentence, scores }, { playhead, signal }) {
  const figures = scores.map(() => html("b"));
  const show = () => {
    scores.forEach(({ values }, at) => {
      figures[at].textContent = values[Math.min(playhead.step, values.length - 1)];
    });
  };
  playhead.on("step", signal, show);
  show();
  const cells = scores.map(({ label, help, leads }, at) =>
    html("div", { class: leads ? "score leads" : "score", title: help }, figures[at], label),
  );
  const words = [html("h2", { title }, title), html("p", { title: sentence }, sentence)];
  return html(
    "div",
    { class: "headline" },
    html("div", { class: "finding" }, ...words),
    html("div", { class: "scores" }, ...cells),
  );
}
