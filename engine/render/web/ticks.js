// The checkboxes of a table's rows, whose state the server keeps.

import { html } from "./dom.js";

/**
 * Returns a function that builds the checkbox of a `Tick`. Streamlit drops a message when a newer
 * one follows quickly, so each message holds every change that the server has not yet sent back.
 */
export function tickBoxes(send) {
  const pending = new Map();
  return ({ key, label, on, fixed }) => {
    if (pending.get(key) === on) pending.delete(key);
    const box = html("input", {
      type: "checkbox",
      "aria-label": label,
      "data-key": key,
      onclick(event) {
        event.stopPropagation();
        pending.set(key, box.checked);
        send("ticked", { ticks: [...pending] });
      },
    });
    return Object.assign(box, { checked: pending.get(key) ?? on, disabled: Boolean(fixed) });
  };
}

/** Replaces a table's rows, and gives the focus to the control that takes the focused one's place. */
export function replaceRows(body, rows) {
  const controls = () => [...body.querySelectorAll("input, button")];
  const focused = controls().indexOf(body.getRootNode().activeElement);
  body.replaceChildren(...rows);
  controls()[focused]?.focus({ preventScroll: true });
}
