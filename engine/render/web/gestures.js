// Handles clicks, hovering and keys on a tree canvas.

import { showTooltip } from "./canvas-frame.js";

function nodeUnder(event) {
  const element = event.target.closest("[data-node]");
  return element ? Number(element.dataset.node) : null;
}

/** Returns the shown node that an arrow key leads to from the selected one. */
function neighbour({ tree, layout, selected }, key) {
  if (selected === null || !layout.places.has(selected)) return 0;
  const [up, down, before] = layout.sideways
    ? ["ArrowLeft", "ArrowRight", "ArrowUp"]
    : ["ArrowUp", "ArrowDown", "ArrowLeft"];
  if (key === up) return Math.max(tree.nodes[selected].parent, 0);
  if (key === down) return tree.children[selected][0] ?? selected;
  const { labelStart } = layout.places.get(selected);
  const level = [...layout.places].filter(([, place]) => place.labelStart === labelStart);
  const at = level.findIndex(([id]) => id === selected);
  return level[at + (key === before ? -1 : 1)]?.[0] ?? selected;
}

function pressKey(canvas, event) {
  const { playhead, viewport, selected } = canvas;
  const actions = {
    " ": () => playhead.toggle(),
    ",": () => playhead.stepTo(playhead.step - 1),
    ".": () => playhead.stepTo(playhead.step + 1),
    "+": () => viewport.zoom(1.3),
    "=": () => viewport.zoom(1.3),
    "-": () => viewport.zoom(1 / 1.3),
    0: () => canvas.fit(),
    Enter: () => selected !== null && canvas.toggleFold(selected),
    Escape: () => canvas.select(null),
  };
  if (event.ctrlKey || event.metaKey || event.altKey || !canvas.layout) return;
  if (event.key.startsWith("Arrow")) canvas.reveal(neighbour(canvas, event.key));
  else if (event.key in actions) actions[event.key]();
  else return;
  event.preventDefault();
  // Streamlit has single-key shortcuts of its own.
  event.stopPropagation();
}

/** Adds the pointer and keyboard listeners to a canvas. */
export function addGestures(canvas) {
  const { surface, tooltip, viewport } = canvas;
  let hovered = null;

  function hover(id, event) {
    if (id !== hovered) canvas.highlightRows(id ?? canvas.selected);
    hovered = id;
    tooltip.hidden = true;
    if (id === null || event.buttons) return;
    const isBadge = event.target.closest(".badge");
    const fold = canvas.open.has(id) ? "Fold this branch" : "Unfold this branch";
    const lines = isBadge ? [fold] : canvas.describe(id);
    showTooltip(tooltip, lines, viewport.local(event));
  }

  surface.addEventListener("pointermove", (event) => hover(nodeUnder(event), event));
  surface.addEventListener("pointerleave", (event) => hover(null, event));
  surface.addEventListener("keydown", (event) => pressKey(canvas, event));
  surface.addEventListener("click", (event) => {
    if (viewport.dragged) return;
    const id = nodeUnder(event);
    tooltip.hidden = true;
    if (event.target.closest(".badge")) canvas.toggleFold(id);
    else canvas.select(id);
  });
}
