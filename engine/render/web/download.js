// Saves a drawing as a standalone SVG or PNG file.

import { html, setAttributes } from "./dom.js";

const COPIED_STYLES = [
  ...["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray"],
  ...["stroke-dashoffset", "opacity", "font-family", "font-size", "font-weight", "text-anchor"],
];
const LONGEST_PNG_SIDE = 12000;

/** Rewrites a colour as `rgba(…)`, since image editors do not read the `color(…)` syntax. */
function plainColor(value) {
  const channels = value.match(/^color\(srgb ([^)]*)\)$/)?.[1].split(/[ /]+/);
  if (!channels) return value;
  const [red, green, blue, alpha = 1] = channels.map(Number);
  return `rgba(${[red, green, blue].map((part) => Math.round(part * 255))},${alpha})`;
}

/** Returns SVG source with the styles inlined. `drawing` must be in the page to have styles. */
function standalone(drawing) {
  const copy = drawing.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  for (const [at, original] of drawing.querySelectorAll("*").entries()) {
    const style = getComputedStyle(original);
    if (style.display === "none") copies[at].remove();
    for (const name of ["class", "style", "data-node"]) copies[at].removeAttribute(name);
    for (const name of COPIED_STYLES) {
      copies[at].setAttribute(name, plainColor(style.getPropertyValue(name)));
    }
    // The page's font may be missing elsewhere, so the text is held to its measured width.
    if (original.tagName === "text") {
      const textLength = original.getComputedTextLength();
      setAttributes(copies[at], { textLength, lengthAdjust: "spacingAndGlyphs" });
    }
  }
  copy.removeAttribute("class");
  return new XMLSerializer().serializeToString(copy);
}

async function rasterised(source) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(source)}`;
  await image.decode();
  const scale = Math.min(2, LONGEST_PNG_SIDE / Math.max(image.width, image.height));
  const canvas = html("canvas", { width: image.width * scale, height: image.height * scale });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/** Downloads `drawing` in the `format` "svg" or "png". */
export async function download(drawing, format) {
  const source = standalone(drawing);
  const file =
    format === "png" ? await rasterised(source) : new Blob([source], { type: "image/svg+xml" });
  const href = URL.createObjectURL(file);
  html("a", { href, download: `tree.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
}
