// The text beside a lesson's picture: the explanation, a quiz question, something to try, and the
// definitions of its terms.

import { button, html } from "../../../engine/render/web/dom.js";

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
    picked === correct ? `Right: ${options[correct]}.` : `The answer is: ${options[correct]}.`;
  const kind = picked === correct ? "answer right" : "answer";
  return [html("p", { class: kind, role: "status" }, html("b", {}, verdict), ` ${explanation}`)];
}

/** Builds a `LessonView`. Picking an option sends the message "taken". */
export function lesson({ text, exercise, terms, quiz }, { send }) {
  const definitions = terms.map(([term, definition]) =>
    html("p", {}, html("b", {}, `${term}:`), ` ${definition}`),
  );
  const isAsking = quiz?.picked === null;
  return html(
    "div",
    { class: "lesson", tabindex: 0 },
    ...(quiz && !isAsking ? quizElements(quiz, send) : []),
    html("p", {}, text),
    ...(isAsking ? quizElements(quiz, send) : []),
    !isAsking && html("p", { class: "exercise" }, html("b", {}, "Try"), ` ${exercise}`),
    terms.length && html("div", { class: "terms no-terms" }, ...definitions),
  );
}
