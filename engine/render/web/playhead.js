// The current step of a playback, which all its views share wherever they are mounted.

import { clamp } from "./dom.js";

const WHOLE_RUN_MS = 14000;
const SLOWEST_STEP_MS = 1100;
const FASTEST_FRAME_MS = 40;

/** Holds the current step, advances it during playback, and passes events between views. */
class Playhead extends EventTarget {
  constructor({ positions, start }) {
    super();
    this.positions = positions;
    this.last = positions.length - 1;
    this.step = start;
    this.speed = 1;
    this.playing = false;
    this.viewCount = 0;
    // The names of the steps and of the target. A stage sets them, for the charts' downloads.
    this.marks = [];
    this.subject = "";
  }

  /**
   * Listens until `signal` aborts. The events are "step" (the step changed), "state" (playback
   * started or paused), "focus" (the nodes whose rows to highlight, or null), "trace" (the leaf
   * whose path to highlight, or null), "inspect" (a scene and its selected node, or its root),
   * "stepped" (the user chose this exact step) and "view" (the user chose between rates and
   * predicted classes).
   */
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

  /** Pauses at a step. */
  seek(step) {
    this.pause();
    this.show(step);
  }

  /** Pauses at a step that the user chose exactly, as opposed to scrubbing past it. */
  stepTo(step) {
    this.seek(step);
    this.emit("stepped");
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

  /**
   * Sets the timer for the next frame. A step lasts in proportion to its share of the scrubber, and
   * very short steps are taken together.
   */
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

/** Returns the index of the value that is nearest to `wanted`. */
export function nearestIndex(values, wanted) {
  let best = 0;
  values.forEach((value, at) => {
    if (Math.abs(value - wanted) < Math.abs(values[best] - wanted)) best = at;
  });
  return best;
}

// A page may run more than one copy of this script, so the state that they share is a global.
globalThis.treeExplorer ??= { playheads: new Map(), sideways: new Set() };
export const pageState = globalThis.treeExplorer;

/** Returns the playhead of a playback, which is dropped once the last view's `signal` aborts. */
export function joinPlayhead(playback, signal) {
  const { playheads } = pageState;
  if (!playheads.has(playback.id)) playheads.set(playback.id, new Playhead(playback));
  const playhead = playheads.get(playback.id);
  playhead.viewCount += 1;
  signal.addEventListener("abort", () => {
    playhead.viewCount -= 1;
    if (playhead.viewCount) return;
    playhead.pause();
    playheads.delete(playback.id);
  });
  return playhead;
}
