// The headline of a page: its finding, and the scores at the current step.

import { html, onResize } from "./dom.js";
import { explainedLabel } from "./terms.js";

/** Builds a `HeadlineView`. */
export function headline({ title, sentence, scores }, { playhead, signal }) {
  const figures = scores.map(() => html("b"));
  const labels = scores.map(({ label, help }) =>
    html("span", {}, help ? explainedLabel(label, help) : label),
  );
  const show = () => {
    scores.forEach(({ values, label, singular, poor = [] }, at) => {
      const step = Math.min(playhead.step, values.length - 1);
      const value = values[step];
      figures[at].textContent = value;
      figures[at].classList.toggle("poor", poor.includes(step));
      if (singular) labels[at].textContent = value === "1" ? singular : label;
    });
  };
  playhead.on("step", signal, show);
  show();
  const cells = scores.map(({ primary }, at) =>
    html("div", { class: primary ? "score primary" : "score" }, figures[at], labels[at]),
  );
  const finding = [html("h2", {}, title), html("p", {}, sentence)];
  const element = html(
    "div",
    { class: "headline" },
    html("div", { class: "finding" }, ...finding),
    html("div", { class: "scores" }, ...cells),
  );
  // The app's style sheet takes this from the picture's height, so that the picture stays in view.
  onResize(element, signal, (_, height) => {
    const { style } = document.documentElement;
    requestAnimationFrame(() => style.setProperty("--headline-height", `${height}px`));
  });
  return element;
}
