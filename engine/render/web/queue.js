// The open leaves of a growing tree and their gains, the next to be split first.

import { shortNumber } from "./chart.js";
import { html } from "./dom.js";

export function queue(queues, canvas, { playhead, signal }) {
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
