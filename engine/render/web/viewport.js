// Zooms and pans a drawing, by mouse, wheel or touch, or when called.

import { clamp, pointerIn } from "./dom.js";

const DRAG_DISTANCE = 4;
const LARGEST_SCALE = 3;

/** Holds a drawing's offset and scale, and calls `onChange` whenever they change. */
export class Viewport {
  constructor(surface, onChange) {
    this.surface = surface;
    this.onChange = onChange;
    this.x = this.y = 0;
    this.scale = this.smallestScale = 1;
    this.pointers = new Map();
    surface.addEventListener("pointerdown", (event) => this.press(event));
    surface.addEventListener("pointermove", (event) => this.drag(event));
    for (const name of ["pointerup", "pointercancel", "pointerleave"]) {
      surface.addEventListener(name, (event) => this.pointers.delete(event.pointerId));
    }
    surface.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  set(x, y, scale = this.scale) {
    const { clientWidth: width, clientHeight: height } = this.surface;
    Object.assign(this, { x, y, scale, width, height });
    this.onChange();
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const scale = clamp(this.scale * factor, this.smallestScale, LARGEST_SCALE);
    const change = scale / this.scale;
    this.set(x - (x - this.x) * change, y - (y - this.y) * change, scale);
  }

  /**
   * Tells whether the box between two points of the drawing is within `margin` pixels of the view.
   */
  touches(a, b, margin) {
    const reaches = (axis, size) =>
      Math.max(a[axis], b[axis]) * this.scale + this[axis] >= -margin &&
      Math.min(a[axis], b[axis]) * this.scale + this[axis] <= size + margin;
    return reaches("x", this.width) && reaches("y", this.height);
  }

  centre({ x, y }, scale = this.scale) {
    this.set(this.width / 2 - x * scale, this.height / 2 - y * scale, scale);
  }

  local(event) {
    return pointerIn(this.surface, event);
  }

  press(event) {
    if (event.button) return;
    this.pointers.set(event.pointerId, this.local(event));
    this.dragged = false;
  }

  drag(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) return;
    const now = this.local(event);
    const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    if (!this.dragged && distance(now, before) < DRAG_DISTANCE) return;
    this.dragged = true;
    this.surface.setPointerCapture(event.pointerId);
    const other = [...this.pointers.values()].find((pointer) => pointer !== before);
    this.pointers.set(event.pointerId, now);
    if (other) this.zoom(distance(now, other) / distance(before, other), other.x, other.y);
    else this.set(this.x + now.x - before.x, this.y + now.y - before.y);
  }

  /** Zooms on Ctrl and the wheel. The wheel alone scrolls the page, except in full screen. */
  wheel(event) {
    if (!event.ctrlKey && !event.metaKey && !document.fullscreenElement) return;
    event.preventDefault();
    const { x, y } = this.local(event);
    this.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 160), x, y);
  }
}
