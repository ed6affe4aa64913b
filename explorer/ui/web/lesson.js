// The text beside a lesson's picture: the explanation, a quiz question, something to try, and the
// definitions of its terms.

import { button, html, shrinkToFit } from "../../../engine/render/web/dom.js";

/** Returns the question with its options or, once one is picked, the answer. */
function quizElements({ question, options, picked, correct, explanation }, send) {
  const choices = options.map((text, at) => {
    return button(text, text, () => send("taken", { option: at }), "choice");
  });
  if (picked === null) {
    return [
      html("h3", {}, "Predict"),
      html("p", {}, question),
      html("div", { class: "choices" }, ...choices),
    ];
  }
  const verdict =
    picked === correct ? `Correct: ${options[correct]}.` : `The answer is: ${options[correct]}.`;
  const kind = picked === correct ? "answer right" : "answer";
  return [html("p", { class: kind, role: "status" }, html("b", {}, verdict), ` ${explanation}`)];
}

/**
 * Turns the page on Page Up and Page Down, which is what a presenter's remote sends. The key is
 * caught on its way down, since a slider or a menu that has the focus would take it for itself.
 */
function turnPage(event) {
  const name = { PageUp: "back", PageDown: "next" }[event.key];
  const isElsewhere = event
    .composedPath()
    .some((part) => part.matches?.("textarea, [role=dialog]"));
  if (!name || isElsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  document.querySelector(`.st-key-lesson-${name} button`)?.click();
}

/** Builds a `LessonView`. Picking an option sends the message "taken". */
export function lesson({ text, exercise, terms, quiz }, { send, signal }) {
  const definitions = terms.map(([term, definition]) =>
    html("p", {}, html("b", {}, `${term}:`), ` ${definition}`),
  );
  const isAsking = quiz?.picked === null;
  const element = html(
    "div",
    { class: "lesson", tabindex: 0 },
    ...(quiz && !isAsking ? quizElements(quiz, send) : []),
    html("p", {}, text),
    ...(isAsking ? quizElements(quiz, send) : []),
    !isAsking && html("p", { class: "exercise" }, html("b", {}, "Try it:"), ` ${exercise}`),
    !isAsking && terms.length && html("div", { class: "terms no-terms" }, ...definitions),
  );
  shrinkToFit(element, signal);
  window.addEventListener("keydown", turnPage, { capture: true, signal });
  return element;
}
