// The structure of a scene's tree, and the state of each node at any step.

const NEVER = 2 ** 30;

/**
 * A scene, with each node's `children` and the list of `inner` (split) nodes. With `showsClasses`,
 * its cards are those of its class view, if it has one.
 */
export class Tree {
  constructor(scene, showsClasses) {
    Object.assign(this, scene);
    if (showsClasses && scene.classView) {
      const { faces, ...shared } = scene.classView;
      const nodes = scene.nodes.map((node, id) => ({ ...node, ...faces[id] }));
      Object.assign(this, shared, { nodes });
    }
    const { nodes } = this;
    this.children = nodes.map(() => []);
    nodes.forEach((node, id) => {
      if (id) this.children[node.parent].push(id);
    });
    // Splits that are pruned last or made first come first, so parents precede their children.
    this.inner = [...nodes.keys()]
      .filter((id) => this.children[id].length)
      .sort((a, b) => {
        const [first, second] = [nodes[a], nodes[b]];
        const byTime = second.splitUntil - first.splitUntil || first.splitFrom - second.splitFrom;
        return byTime || first.number - second.number;
      });
  }

  /** The nodes that are split at some step. The other inner nodes only ever appear as pruned. */
  get everSplit() {
    return this.inner.filter((id) => this.nodes[id].splitFrom < NEVER);
  }

  isSplit(id, step) {
    const node = this.nodes[id];
    return this.children[id].length > 0 && node.splitFrom <= step && step < node.splitUntil;
  }

  /** Returns "grown", "coming" (not grown yet) or "pruned". */
  state(id, step) {
    if (!id || this.isSplit(this.nodes[id].parent, step)) return "grown";
    const { splitFrom } = this.nodes[this.nodes[id].parent];
    return step < splitFrom && splitFrom < NEVER ? "coming" : "pruned";
  }

  /** Returns the number of leaves under each node at a step. */
  leafCounts(step) {
    const counts = new Int32Array(this.nodes.length);
    for (let id = this.nodes.length - 1; id >= 0; id -= 1) {
      if (!this.isSplit(id, step)) counts[id] = 1;
      if (id) counts[this.nodes[id].parent] += counts[id];
    }
    return counts;
  }

  /** Returns each node's segment number at a step: leaves count from 1, from the left. */
  segmentNumbers(step) {
    const numbers = new Int32Array(this.nodes.length);
    const waiting = this.hasSegments ? [0] : [];
    let count = 0;
    while (waiting.length) {
      const id = waiting.pop();
      if (this.isSplit(id, step)) waiting.push(...this.children[id].toReversed());
      else {
        count += 1;
        numbers[id] = count;
      }
    }
    return numbers;
  }

  /** Whether the steps add splits, as opposed to pruning them or leaving the tree as it is. */
  get grows() {
    return this.nodes[0].splitFrom > 0;
  }

  /** Returns the nodes that this step splits, compares with a leaf, or turns into leaves. */
  acting(step) {
    if (!step) return [];
    return this.inner.filter((id) => {
      const { splitFrom, splitUntil, comparedAt } = this.nodes[id];
      return (
        splitFrom === step ||
        comparedAt === step ||
        (splitUntil === step && this.state(id, step) === "grown")
      );
    });
  }

  /** Returns the nodes from the root down to this one. */
  path(id) {
    const path = [];
    for (let at = id; at >= 0; at = this.nodes[at].parent) path.unshift(at);
    return path;
  }

  subtree(id) {
    const ids = [id];
    for (const at of ids) ids.push(...this.children[at]);
    return new Set(ids);
  }
}
