// The parts around a tree canvas: its legend, its toolbar and its tooltip.

import { button, clamp, html, icon } from "./dom.js";
import { rowsText } from "./measuring.js";

/** Returns the elements of a legend: its keys, a colour ramp if it has one, and its notes. */
export function legendItems({ keys = [], ramp, ends, note, remark }) {
  const items = keys.map(([name, color]) =>
    html("span", { class: "key", title: name }, html("i", { style: `background: ${color}` }), name),
  );
  if (ramp) {
    const scale = html("i", {
      class: "ramp",
      style: `background: linear-gradient(90deg, ${ramp})`,
    });
    items.push(html("span", { class: "key" }, ends[0], scale, ends[1]));
  }
  const notes = [note, remark].filter(Boolean);
  return [...items, ...notes.map((text) => html("span", { class: "key note", title: text }, text))];
}

/** Returns the buttons that zoom, fold, turn and download a canvas. */
export function toolbar(canvas, onFullScreen) {
  const menu = html("span", { class: "menu", hidden: "" });
  for (const format of ["svg", "png"]) {
    const save = () => {
      menu.hidden = true;
      canvas.save(format);
    };
    menu.append(button(`Download ${format.toUpperCase()}`, format.toUpperCase(), save));
  }
  const toggleMenu = () => menu.toggleAttribute("hidden");
  return html(
    "div",
    { class: "tools" },
    button("Zoom out", icon("zoomOut"), () => canvas.viewport.zoom(1 / 1.3)),
    button("Zoom in (or Ctrl and the wheel)", icon("zoomIn"), () => canvas.viewport.zoom(1.3)),
    button("Fit to view", "Fit", () => canvas.fit()),
    button("Unfold one more level", "Unfold", () => canvas.unfoldLevel(), "tool unfold"),
    button("Fold back to what is readable", "Fold", () => canvas.rearrange(null), "tool refold"),
    button("Top-down or left-to-right", icon("turn"), () => canvas.toggleDirection()),
    html("span", { class: "anchor" }, button("Download", icon("save"), toggleMenu), menu),
    button("Full screen", icon("enlarge"), onFullScreen),
  );
}

/** Returns the lines that describe a node at a step, for the tooltip and for screen readers. */
export function describeNode(tree, id, step) {
  const node = tree.nodes[id];
  const lines = [node.rule ?? "All training rows", `${rowsText(node)}. ${node.detail}.`];
  if (tree.state(id, step) === "pruned") lines.push("Pruned away.");
  else if (node.stop) lines.push(tree.reasons[node.stop]);
  else if (tree.state(tree.children[id][0], step) === "pruned") lines.push("Its branch is pruned.");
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
