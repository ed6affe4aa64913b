// The parts around a tree canvas: its legend, its toolbar and its tooltip.

import { themed } from "./cards.js";
import { button, clamp, html, icon } from "./dom.js";
import { rowsText } from "./measuring.js";
import { pageState } from "./playhead.js";

// A taller legend would crowd out the tree, so it moves into a panel that a button opens.
const TALLEST_LEGEND = 58;

function rampKey({ ramp, ends, title, middle }) {
  const style = `background: linear-gradient(90deg, ${ramp.map(themed)})`;
  const scale = html("i", { class: "ramp", style });
  if (!title) return html("span", { class: "key" }, ends[0], scale, ends[1]);
  const ticks = [ends[0], middle, ends[1]].map((text) => html("span", {}, text));
  const parts = [html("span", { title }, title), scale, html("small", {}, ...ticks)];
  return html("span", { class: "key diverging" }, ...parts);
}

/** Returns the elements of a legend: its keys, a colour ramp if it has one, and its notes. */
export function legendItems({ keys = [], note, remark, ...scale }) {
  const items = keys.map(([name, color]) =>
    html("span", { class: "key", title: name }, html("i", { style: `background: ${color}` }), name),
  );
  if (scale.ramp) items.push(rampKey(scale));
  const notes = [note, remark].filter(Boolean);
  return [...items, ...notes.map((text) => html("span", { class: "key note", title: text }, text))];
}

/** Fills a canvas's legend. It explains the mark for missing values if any edge has it. */
export function fillLegend(legend, tree) {
  legend.replaceChildren(...legendItems(tree.legend));
  if (tree.nodes.some((node) => node.missing?.marked)) {
    const title = "Rows with a missing value can follow an edge that has this mark.";
    const mark = html("i", { class: "missing-mark" });
    legend.append(html("span", { class: "key note", title }, mark, "missing values"));
  }
  if (legend.offsetHeight <= TALLEST_LEGEND || !tree.legend.keys) return;
  const { length } = tree.legend.keys;
  const panel = html("div", { tabindex: 0 }, ...[...legend.children].slice(0, length));
  legend.prepend(html("details", {}, html("summary", {}, `Key to the ${length} classes`), panel));
}

/** Returns the two buttons that choose between a class's rate and the predicted class. */
function viewChoice({ playhead, signal }) {
  const choose = (showsClasses) => () => {
    pageState.showsClasses = showsClasses;
    playhead.emit("view");
  };
  const buttons = [
    button("Show the rate of one class", "Rate", choose(false)),
    button("Show the predicted class", "Class", choose(true)),
  ];
  const show = () => {
    for (const [at, one] of buttons.entries()) {
      one.setAttribute("aria-pressed", Boolean(at) === Boolean(pageState.showsClasses));
    }
  };
  playhead.on("view", signal, show);
  show();
  return html("span", { class: "view-choice" }, ...buttons);
}

/** Returns the buttons that zoom, fold, turn and download a canvas. */
export function toolbar(canvas, context, onFullScreen) {
  const menu = html("span", { class: "menu", hidden: "" });
  for (const format of ["svg", "png"]) {
    const save = () => {
      menu.hidden = true;
      canvas.save(format);
    };
    menu.append(button(`Download ${format.toUpperCase()}`, format.toUpperCase(), save));
  }
  const zoom = (factor) => canvas.viewport.zoom(factor);
  const toggleMenu = () => menu.toggleAttribute("hidden");
  return html(
    "div",
    { class: "tools" },
    viewChoice(context),
    button("Zoom out", icon("zoomOut"), () => zoom(1 / 1.3), "tool zoom"),
    button("Zoom in (or Ctrl and the wheel)", icon("zoomIn"), () => zoom(1.3), "tool zoom"),
    button("Fit to view", "Fit", () => canvas.fit()),
    button("Unfold one more level", "Unfold", () => canvas.unfoldLevel(), "tool unfold"),
    button("Fold back to what is readable", "Fold", () => canvas.rearrange(null), "tool refold"),
    button("Top-down or left-to-right", icon("turn"), () => canvas.toggleDirection()),
    html("span", { class: "anchor" }, button("Download", icon("save"), toggleMenu), menu),
    button("Full screen", icon("enlarge"), onFullScreen),
  );
}

/** Returns the lines that describe a node at a step, for the tooltip and for screen readers. */
export function describeNode(tree, id, step, segment) {
  const node = tree.nodes[id];
  const size = segment ? `Segment ${segment}, ${rowsText(node)}` : rowsText(node);
  const lines = [node.rule ?? "All training rows", `${size}. ${node.detail}.`];
  if (node.missing) lines.push(node.missing.note);
  if (tree.state(id, step) === "pruned") lines.push("Pruning removed this node.");
  else if (node.stop) lines.push(tree.reasons[node.stop]);
  else if (tree.state(tree.children[id][0], step) === "pruned")
    lines.push("Pruning removed the splits below it.");
  if (node.mark) lines.push(`${node.mark[1]}.`);
  return lines;
}

/** Shows lines of text beside a point, keeping the tooltip inside its parent. */
export function showTooltip(tooltip, [first, ...rest], { x, y }) {
  tooltip.replaceChildren(html("b", {}, first), ...rest.map((line) => html("span", {}, line)));
  tooltip.hidden = false;
  const { clientWidth, clientHeight } = tooltip.parentElement;
  const fitsBelow = y + 22 + tooltip.offsetHeight < clientHeight;
  tooltip.style.left = `${clamp(x + 12, 4, clientWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${Math.max(0, fitsBelow ? y + 22 : y - 14 - tooltip.offsetHeight)}px`;
}
