// Copies an element, as the browser has laid it out, into an SVG document that needs no page.

import { setAttributes, svg } from "./dom.js";

const FONTS = "Arial, Helvetica, 'Liberation Sans', sans-serif";
const INHERITED_STYLES = [
  ...["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray"],
  ...["stroke-linecap", "stroke-linejoin", "font-size", "font-weight", "text-anchor"],
  ...["image-rendering", "visibility"],
];
const CSS_COLOR = /(?:rgba?|color)\([^)]*\)/g;
// The characters that XML does not allow, even escaped.
const NOT_XML = /[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

/** Rewrites a colour as `rgba(…)`, since image editors do not read the `color(…)` syntax. */
function plainColor(value) {
  const channels = value.match(/^color\(srgb ([^)]*)\)$/)?.[1].split(/[ /]+/);
  if (!channels) return value;
  const [red, green, blue, alpha = 1] = channels.map(Number);
  return `rgba(${[red, green, blue].map((part) => Math.round(part * 255))},${alpha})`;
}

/** Turns the styles that CSS gives to an SVG element into attributes of its `copy`. */
function inlineStyles(original, copy, inherited) {
  const style = getComputedStyle(original);
  if (style.display === "none") return copy.remove();
  for (const name of ["class", "style", "data-unformatted"]) copy.removeAttribute(name);
  const values = INHERITED_STYLES.map((name) => plainColor(style.getPropertyValue(name)));
  INHERITED_STYLES.forEach((name, at) => {
    if (values[at] === inherited[at]) copy.removeAttribute(name);
    else copy.setAttribute(name, values[at]);
  });
  if (style.opacity !== "1") copy.setAttribute("opacity", style.opacity);
  if (style.scale !== "none") {
    const toParent = original.parentNode.getScreenCTM().inverse();
    const { a, b, c, d, e, f } = toParent.multiply(original.getScreenCTM());
    copy.setAttribute("transform", `matrix(${[a, b, c, d, e, f].map((part) => part.toFixed(3))})`);
  }
  // The page's font may be missing elsewhere, so a line of text is held to its measured width.
  if (original.tagName === "text" && !original.children.length) {
    const textLength = original.getComputedTextLength().toFixed(1);
    setAttributes(copy, { textLength, lengthAdjust: "spacingAndGlyphs" });
  }
  const copies = [...copy.children];
  for (const [at, child] of [...original.children].entries())
    inlineStyles(child, copies[at], values);
}

/** Returns the lines into which a text node is broken, each with its text and its rectangle. */
function linesOf(node) {
  const range = document.createRange();
  const lines = [];
  for (const { 0: letter, index } of node.data.matchAll(/./gsu)) {
    range.setStart(node, index);
    range.setEnd(node, index + letter.length);
    const { left, right, top, height } = range.getBoundingClientRect();
    const last = lines.at(-1);
    const continues = last && Math.abs(last.top - top) < height / 2;
    if (continues) last.text += letter;
    if (!letter.trim() || left === right) continue;
    if (!continues) lines.push({ text: letter, left, right, top, height });
    else
      Object.assign(last, { left: Math.min(last.left, left), right: Math.max(last.right, right) });
  }
  return lines;
}

/** Returns the shapes of an HTML element's background and borders. */
function boxShapes(style, box) {
  const { x, y, width, height } = box;
  const radius = Number.parseFloat(style.borderRadius);
  const rx = Math.min(style.borderRadius.includes("%") ? width : radius, width / 2, height / 2);
  const shapes = [];
  if (style.backgroundColor !== "rgba(0, 0, 0, 0)") {
    shapes.push(svg("rect", { ...box, rx, fill: plainColor(style.backgroundColor) }));
  }
  if (style.backgroundImage.startsWith("linear-gradient(90deg")) {
    const stops = style.backgroundImage.match(CSS_COLOR);
    const step = width / stops.length;
    const band = (color, at) => ({
      ...box,
      x: x + at * step,
      width: step,
      fill: plainColor(color),
    });
    shapes.push(...stops.map((color, at) => svg("rect", band(color, at))));
  }
  const paths = {
    top: `M${x} ${y}h${width}`,
    bottom: `M${x} ${y + height}h${width}`,
    left: `M${x} ${y}v${height}`,
    right: `M${x + width} ${y}v${height}`,
  };
  const border = (side, part) => style.getPropertyValue(`border-${side}-${part}`);
  const stroke = (side) => ({
    fill: "none",
    stroke: plainColor(border(side, "color")),
    "stroke-width": border(side, "width"),
    "stroke-dasharray": { dashed: "4 3", dotted: "1 3" }[border(side, "style")],
  });
  const sides = Object.keys(paths).filter((side) => border(side, "width") !== "0px");
  if (sides.length === 4) return [...shapes, svg("rect", { ...box, rx, ...stroke("top") })];
  return [...shapes, ...sides.map((side) => svg("path", { d: paths[side], ...stroke(side) }))];
}

/** Returns the SVG source of an element that is in the page, on a white ground. */
export function snapshot(root, title) {
  const frame = root.getBoundingClientRect();
  // In presentation mode the page is zoomed, and its rectangles are larger than its styles say.
  const zoom = root.currentCSSZoom ?? 1;
  const length = (pixels) => Number((pixels / zoom).toFixed(1));
  const boxOf = ({ left, top, width, height }) => ({
    x: length(left - frame.left),
    y: length(top - frame.top),
    width: length(width),
    height: length(height),
  });

  function textShapes(node, style) {
    const size = Number.parseFloat(style.fontSize);
    return linesOf(node).map((line) => {
      const { x, y, width, height } = boxOf({ ...line, width: line.right - line.left });
      const attributes = {
        ...{ x, y: (y + height / 2 + 0.35 * size).toFixed(1), fill: plainColor(style.color) },
        ...{ "font-size": size, "font-weight": style.fontWeight, textLength: width },
        lengthAdjust: "spacingAndGlyphs",
        "text-decoration": style.textDecorationLine === "line-through" ? "line-through" : null,
      };
      return svg("text", attributes, line.text.trim());
    });
  }

  function shapesOf(element) {
    const style = getComputedStyle(element);
    if (style.display === "none" || style.visibility === "hidden") return [];
    const box = boxOf(element.getBoundingClientRect());
    if (element instanceof SVGElement) {
      const copy = element.cloneNode(true);
      inlineStyles(element, copy, []);
      return [setAttributes(copy, { ...box, overflow: "visible" })];
    }
    if (element instanceof HTMLCanvasElement) {
      const image = { href: element.toDataURL(), preserveAspectRatio: "none" };
      return [svg("image", { ...box, ...image, "image-rendering": "pixelated" })];
    }
    const inside = [...element.childNodes].flatMap((node) =>
      node instanceof Text ? textShapes(node, style) : shapesOf(node),
    );
    const shapes = [...boxShapes(style, box), ...inside];
    return style.opacity === "1" ? shapes : [svg("g", { opacity: style.opacity }, ...shapes)];
  }

  const [width, height] = [frame.width, frame.height].map((side) => Math.ceil(length(side)));
  const attributes = { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONTS };
  const ground = svg("rect", { width, height, fill: "#ffffff" });
  const picture = svg("svg", attributes, svg("title", {}, title), ground, ...shapesOf(root));
  return new XMLSerializer().serializeToString(picture).replace(NOT_XML, "\ufffd");
}
