// The headline of a page: its finding, and the scores at the current step.

import { html } from "./dom.js";
import { explainedLabel } from "./terms.js";

/** Builds a `HeadlineView`. */
export function headline({ title, sentence, scores }, { playhead, signal }) {
  const figures = scores.map(() => html("b"));
  const show = () => {
    scores.forEach(({ values }, at) => {
      figures[at].textContent = values[Math.min(playhead.step, values.length - 1)];
    });
  };
  playhead.on("step", signal, show);
  show();
  const cells = scores.map(({ label, help, primary }, at) =>
    html(
      "div",
      { class: primary ? "score primary" : "score" },
      figures[at],
      help ? explainedLabel(label, help) : label,
    ),
  );
  const finding = [html("h2", { title }, title), html("p", { title: sentence }, sentence)];
  return html(
    "div",
    { class: "headline" },
    html("div", { class: "finding" }, ...finding),
    html("div", { class: "scores" }, ...cells),
  );
}
