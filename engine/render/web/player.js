// The playback controls (play, step, scrub and speed), with the caption of the current step.

import { button, html, icon } from "./dom.js";
import { nearestIndex } from "./playhead.js";

const SPEEDS = [1, 2, 4, 0.5];

/**
 * Returns a stage's controls and caption, or only the caption if it has no `verb`. The `action`
 * button sends the current step in the message "taken".
 */
export function player({ captions, marks, verb, action }, { playhead, signal, send }) {
  const play = button(verb, "", () => playhead.toggle(), "play");
  const back = button("Step back", icon("back"), () => playhead.stepTo(playhead.step - 1));
  const forward = button("Step forward", icon("forward"), () => playhead.stepTo(playhead.step + 1));
  const speed = button("Speed", "1×", changeSpeed, "tool speed");
  const scrubber = html("input", {
    type: "range",
    min: 0,
    max: 1,
    step: "any",
    "aria-label": "Step",
    oninput: () => {
      playhead.seek(nearestIndex(playhead.positions, scrubber.valueAsNumber));
      showStep();
    },
    onkeydown: moveByKey,
  });
  const mark = html("span", { class: "mark" });
  const caption = html("p", { class: "caption" });
  play.disabled = scrubber.disabled = !playhead.last;
  mark.style.minWidth = `${Math.max(...marks.map((text) => text.length)) * 0.86}ch`;

  function changeSpeed() {
    playhead.speed = SPEEDS[(SPEEDS.indexOf(playhead.speed) + 1) % SPEEDS.length];
    speed.textContent = `${playhead.speed}×`;
  }

  function moveByKey(event) {
    const { step, last } = playhead;
    const targets = { ArrowLeft: step - 1, ArrowDown: step - 1, Home: 0, End: last };
    const target = { ...targets, ArrowRight: step + 1, ArrowUp: step + 1 }[event.key];
    if (event.key === " ") playhead.toggle();
    else if (target === undefined) return;
    else playhead.stepTo(target);
    event.preventDefault();
  }

  function showStep() {
    const { step, positions, last } = playhead;
    const [lead, text] = captions[step];
    scrubber.value = positions[step];
    scrubber.style.setProperty("--filled", `${positions[step] * 100}%`);
    scrubber.setAttribute("aria-valuetext", marks[step]);
    mark.textContent = marks[step];
    caption.replaceChildren(html("b", {}, lead), ` ${text}`);
    back.setAttribute("aria-disabled", step === 0);
    forward.setAttribute("aria-disabled", step === last);
  }

  function showState() {
    const label = playhead.playing ? "Pause" : verb;
    play.replaceChildren(icon(playhead.playing ? "pause" : "play"), label);
    play.title = play.ariaLabel = label;
    caption.ariaLive = playhead.playing ? "off" : "polite";
  }

  playhead.on("step", signal, showStep);
  playhead.on("state", signal, showState);
  showStep();
  showState();
  if (!verb)
    return html("div", { class: "player still", hidden: captions[0][0] ? null : "" }, caption);
  const controls = html("div", { class: "controls" }, play, back, forward, scrubber, mark, speed);
  if (action && playhead.last) {
    const sendStep = () => {
      playhead.pause();
      send("taken", { step: playhead.step });
    };
    controls.append(button(action, action, sendStep, "action"));
  }
  const longest = captions.map((parts) => parts.join(" ")).sort((a, b) => b.length - a.length)[0];
  const room = html("div", { class: "captions", "data-longest": longest }, caption);
  return html("div", { class: "player" }, controls, room);
}
