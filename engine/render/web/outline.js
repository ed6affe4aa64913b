// Writes a tree as nested lists, for screen readers.

import { formatCount, html } from "./dom.js";
import { rowsText } from "./measuring.js";

const MOST_OUTLINED_NODES = 150;

/** Returns the tree at a step. It goes level by level, so that a large tree keeps its top. */
export function outline(tree, step, segments) {
  const leafCounts = tree.leafCounts(step);
  const root = html("ul", { "aria-label": "The tree as an outline" });
  const waiting = [[0, root]];
  for (const [id, list] of waiting) {
    const node = tree.nodes[id];
    const heading = tree.titleFirst
      ? `${node.title} ${node.figure}`
      : `${node.figure} ${node.title}`;
    const text = `${node.rule ?? "All rows"}: ${heading}, ${rowsText(node)}.`;
    const item = html("li", {}, text);
    list.append(item);
    if (!tree.isSplit(id, step))
      item.append(segments[id] ? ` Segment ${segments[id]}.` : " A leaf.");
    else if (waiting.length >= MOST_OUTLINED_NODES) {
      item.append(
        ` ${formatCount(leafCounts[id])} leaves lie below. Arrow keys on the tree reach them.`,
      );
    } else {
      const below = item.appendChild(html("ul"));
      waiting.push(...tree.children[id].map((child) => [child, below]));
    }
  }
  return root;
}
