// An icicle chart of the whole tree, shown under a folded canvas: one row for each depth, with each
// node as wide as its share of the rows.

import { html } from "./dom.js";

export const OVERVIEW_HEIGHT = 52;
const BASE_COLOR = "#8792a233";

/** Draws the icicle chart, and calls `onPick` with the node that is clicked. */
export class Overview {
  constructor(onPick) {
    this.element = html("canvas", {
      class: "overview",
      title: "The whole tree, each node as wide as its rows. Click to go there.",
      onclick: (event) => onPick(this.nodeAt(event)),
    });
  }

  setTree(tree) {
    this.tree = tree;
    this.spans = [{ start: 0, width: 1, depth: 0 }];
    this.depths = 1;
    tree.children.forEach((children, id) => {
      let { start } = this.spans[id];
      const depth = this.spans[id].depth + 1;
      for (const child of children) {
        const width = tree.nodes[child].rows / tree.nodes[0].rows;
        this.spans[child] = { start, width, depth };
        this.depths = Math.max(this.depths, depth + 1);
        start += width;
      }
    });
  }

  nodeAt({ offsetX, offsetY }) {
    const across = offsetX / this.element.clientWidth;
    const depth = Math.floor((offsetY / this.element.clientHeight) * this.depths);
    let id = 0;
    while (this.spans[id].depth < depth && this.tree.children[id].length) {
      id = this.tree.children[id].findLast((child) => this.spans[child].start <= across);
    }
    return id;
  }

  draw(step, isOnScreen) {
    const { element, tree } = this;
    if (element.hidden) return;
    const width = Math.round(element.clientWidth * devicePixelRatio);
    const height = Math.round(element.clientHeight * devicePixelRatio);
    Object.assign(element, { width, height });
    const context = element.getContext("2d");
    const row = height / this.depths;
    this.spans.forEach((span, id) => {
      const isGrown = tree.state(id, step) === "grown";
      context.globalAlpha = isGrown ? (isOnScreen(id) ? 0.95 : 0.5) : 0.1;
      const drawn = Math.max(span.width * width - 1, Math.min(span.width * width, 1));
      // A tint near the average is transparent, and would otherwise leave a hole.
      for (const color of [BASE_COLOR, tree.colors[tree.nodes[id].color]]) {
        context.fillStyle = color;
        context.fillRect(span.start * width, span.depth * row, drawn, row > 3 ? row - 1 : row);
      }
    });
  }
}
