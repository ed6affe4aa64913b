// The queue of a growing tree: its open leaves with their gains, the next to be split first.

import { html, shortNumber } from "./dom.js";

/** Returns the row of queued leaves under a canvas. A click on one selects it. */
export function leafQueue(queues, canvas, { playhead, signal }) {
  const element = html("div", { class: "queue" });
  function show() {
    const { leaves, more } = queues[Math.min(playhead.step, queues.length - 1)];
    const chips = leaves.map(([id, gain, place]) =>
      html(
        "button",
        { type: "button", title: "Select this leaf", onclick: () => canvas.reveal(id) },
        html("b", {}, shortNumber(gain)),
        place,
      ),
    );
    const rest = more ? `+${more}` : leaves.length ? "" : "none";
    element.replaceChildren("Gains in the queue", ...chips, rest);
  }
  playhead.on("step", signal, show);
  show();
  return element;
}
