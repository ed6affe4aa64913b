// Helpers that build elements, format numbers and measure text. A string only ever becomes a text
// node, so users' text cannot inject markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/** Sets the attributes that have a value. A name that starts with "on" adds a listener. */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  return element;
}

function withContent(element, attributes, children) {
  setAttributes(element, attributes).append(...children.filter(Boolean));
  return element;
}

/** Creates an HTML element. Falsy children are skipped. */
export function html(tag, attributes = {}, ...children) {
  return withContent(document.createElement(tag), attributes, children);
}

/** Creates an SVG element. Falsy children are skipped. */
export function svg(tag, attributes = {}, ...children) {
  return withContent(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

/** Returns `value`, limited to the range from `low` to `high`. */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

// `toLocaleString` would build a formatter on every call, and each card has a count.
const COUNT_FORMAT = new Intl.NumberFormat("en-US");

/** Writes a count with commas between the thousands. */
export function formatCount(count) {
  return COUNT_FORMAT.format(count);
}

/**
 * Writes a number with about `digits` significant digits, short enough for a tick label. The ticks
 * of an axis are given its `ends`, so that "8K" and not "8000" comes before "10K".
 */
export function shortNumber(value, digits = 3, ends = []) {
  const size = Math.abs(value);
  const isLarge = Math.max(size, ...ends.map(Math.abs)) >= 1e4;
  const notation = size && size < 1e-4 ? "scientific" : isLarge ? "compact" : "standard";
  const options = { notation, maximumSignificantDigits: digits, useGrouping: false };
  if (notation === "standard" && size >= 100)
    options.maximumSignificantDigits = Math.max(digits, 4);
  return value.toLocaleString("en-US", options).replace("-", "−");
}

/**
 * Returns the pointer's position in the element's own pixels, which are larger than the page's in
 * presentation mode.
 */
export function pointerIn(element, { clientX, clientY }) {
  const { left, top } = element.getBoundingClientRect();
  const zoom = element.currentCSSZoom ?? 1;
  return { x: (clientX - left) / zoom, y: (clientY - top) / zoom };
}

/** Calls back when the element first has a size, when that changes, and once fonts have loaded. */
export function onResize(element, signal, callback) {
  const run = () => {
    if (!signal.aborted && element.clientWidth && element.clientHeight) {
      callback(element.clientWidth, element.clientHeight);
    }
  };
  if (signal.aborted) return;
  const observer = new ResizeObserver(run);
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  if (document.fonts.status !== "loaded") document.fonts.ready.then(run);
}

/**
 * Makes an element's text smaller until it needs no scrolling, but no smaller than the CSS variable
 * `--smallest-text`. Without that variable it does nothing. Returns the function to call when the
 * text changes.
 */
export function shrinkToFit(element, signal) {
  function shrink() {
    const style = getComputedStyle(element);
    const smallest = Number.parseFloat(style.getPropertyValue("--smallest-text"));
    let size = Number.parseFloat(style.fontSize);
    while (size > smallest && element.scrollHeight > element.clientHeight) {
      size -= 0.5;
      element.style.fontSize = `${size}px`;
    }
  }
  // The next frame is used, because the browser reports a resize inside a resize as an error.
  const refit = () =>
    requestAnimationFrame(() => {
      element.style.fontSize = "";
      shrink();
    });
  onResize(element, signal, refit);
  window.addEventListener("resize", refit, { signal });
  return shrink;
}

/** Scrolls a table, but never the page, so that this row is in view under the table's head. */
export function scrollToRow(scroller, row) {
  const top = row.offsetTop - scroller.scrollTop;
  const headHeight = scroller.querySelector("thead").offsetHeight;
  const isSeen = top >= headHeight && top + row.offsetHeight <= scroller.clientHeight;
  if (!isSeen) scroller.scrollTop = row.offsetTop - scroller.clientHeight / 2;
}

/** Measures and shortens text in an element's font. */
export class TextMeasurer {
  constructor(element, size) {
    this.context = document.createElement("canvas").getContext("2d");
    this.font = `${size}px ${getComputedStyle(element).fontFamily}`;
    this.widths = new Map();
  }

  width(text, weight = 400) {
    const key = weight + text;
    if (!this.widths.has(key)) {
      this.context.font = `${weight} ${this.font}`;
      this.widths.set(key, this.context.measureText(text).width);
    }
    return this.widths.get(key);
  }

  /** Shortens text to fit `room`. It cuts the middle, since names often differ only at the end. */
  shorten(text, room, weight = 400) {
    if (this.width(text, weight) <= room) return text;
    const letters = [...text];
    const cut = (kept) => {
      const tail = Math.floor(kept / 3);
      const parts = [letters.slice(0, kept - tail), letters.slice(letters.length - tail)];
      return parts.map((part) => part.join("").trim()).join("…");
    };
    let kept = Math.min(letters.length, Math.ceil(room / 3));
    while (kept > 1 && this.width(cut(kept), weight) > room) kept -= 1;
    return cut(kept);
  }

  /**
   * Shortens several texts. Those that would become the same lose the beginning that they share
   * instead, and become empty if even that does not tell them apart.
   */
  shortenApart(texts, room) {
    const short = texts.map((text) => this.shorten(text, room));
    const othersLike = (list, at) =>
      texts.filter((one, k) => list[k] === list[at] && one !== texts[at]);
    const ends = texts.map((text, at) => {
      const others = othersLike(short, at);
      if (!others.length) return short[at];
      let shared = 0;
      while (others.every((other) => other[shared] === text[shared])) shared += 1;
      const start = text.slice(0, shared).replace(/\d+$/, "").length;
      const letters = [...text.slice(start)];
      while (letters.length > 1 && this.width(`…${letters.join("")}`) > room) letters.pop();
      return `…${letters.join("")}`;
    });
    return ends.map((text, at) => (othersLike(ends, at).length ? "" : text));
  }
}

/** The SVG path of each icon, on a grid of 16 by 16. */
export const ICONS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5 3v10M11 3v10",
  back: "M10 3.5L5.5 8l4.5 4.5",
  forward: "M6 3.5L10.5 8 6 12.5",
  zoomOut: "M3.5 8h9",
  zoomIn: "M3.5 8h9M8 3.5v9",
  turn: "M2 8h4m0-4.5v9M6 3.5h4M6 12.5h4M10 2h4v3h-4zM10 11h4v3h-4z",
  save: "M8 2.5v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  pencil: "M3.5 12.5l.7-3 6-6 2.3 2.3-6 6z",
  raised: "M8 12.5v-9M4.5 7L8 3.5 11.5 7",
  same: "M4 6h8M4 10h8",
  moved: "M2.5 8h11M5.5 5l-3 3 3 3M10.5 5l3 3-3 3",
  added: "M4 8h8M8 4v8",
  gone: "M5 5l6 6M11 5l-6 6",
  enlarge: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
};

/** Returns the icon of this name. */
export function icon(name) {
  const attributes = { class: `icon ${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: ICONS[name] }));
}

/** Returns a button with `label` as its tooltip and its accessible name. */
export function button(label, content, onclick, className = "tool") {
  const attributes = { type: "button", class: className, title: label, "aria-label": label };
  return html("button", { ...attributes, onclick }, content);
}
