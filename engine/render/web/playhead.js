// The step being shown, shared by every view of one playback wherever it is mounted.

import { clamp } from "./dom.js";

const WHOLE_RUN_MS = 14000;
const SLOWEST_STEP_MS = 1100;
const FASTEST_FRAME_MS = 40;

class Playhead extends EventTarget {
  constructor({ positions, start }) {
    super();
    this.positions = positions;
    this.last = positions.length - 1;
    this.step = start;
    this.speed = 1;
    this.playing = false;
    this.users = 0;
  }

  // Events: "step"; "state" (playing or not); "focus" (the nodes whose rows to stress, or null);
  // "trace" (a leaf whose path to light, or null); "nudge" (the visitor has picked this very step).
  on(name, signal, listener) {
    this.addEventListener(name, (event) => listener(event.detail), { signal });
  }

  emit(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }

  show(step) {
    const next = clamp(step, 0, this.last);
    if (next === this.step) return;
    this.step = next;
    this.emit("step", next);
  }

  seek(step) {
    this.pause();
    this.show(step);
  }

  nudge(step) {
    this.seek(step);
    this.emit("nudge");
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play();
  }

  play() {
    if (!this.last) return;
    if (this.step === this.last) this.show(0);
    this.playing = true;
    this.emit("state");
    this.schedule();
  }

  pause() {
    clearTimeout(this.timer);
    if (!this.playing) return;
    this.playing = false;
    this.emit("state");
  }

  // A step lasts as long as its share of the scrubber; very short ones are taken together.
  schedule() {
    let next = this.step;
    let wait = 0;
    while (next < this.last && wait < FASTEST_FRAME_MS) {
      const share = this.positions[next + 1] - this.positions[next];
      wait += Math.min(share * WHOLE_RUN_MS, SLOWEST_STEP_MS) / this.speed;
      next += 1;
    }
    this.timer = setTimeout(() => {
      this.show(next);
      if (next === this.last) this.pause();
      else this.schedule();
    }, wait);
  }
}

export function nearestIndex(values, wanted) {
  let best = 0;
  values.forEach((value, at) => {
    if (Math.abs(value - wanted) < Math.abs(values[best] - wanted)) best = at;
  });
  return best;
}

// Each mount may run its own copy of this script, so what they share lives on the page.
globalThis.treeExplorer ??= { playheads: new Map(), sideways: new Set() };
export const shared = globalThis.treeExplorer;

export function joinPlayhead(playback, signal) {
  const { playheads } = shared;
  if (!playheads.has(playback.id)) playheads.set(playback.id, new Playhead(playback));
  const playhead = playheads.get(playback.id);
  playhead.users += 1;
  signal.addEventListener("abort", () => {
    playhead.users -= 1;
    if (playhead.users) return;
    playhead.pause();
    playheads.delete(playback.id);
  });
  return playhead;
}
