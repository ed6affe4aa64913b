// A scene's nodes with their links, and their state at any step.

const NEVER = 2 ** 30;

export class Tree {
  constructor(scene) {
    Object.assign(this, scene);
    const { nodes } = this;
    this.children = nodes.map(() => []);
    nodes.forEach((node, id) => {
      if (id) this.children[node.parent].push(id);
    });
    // Splits that are pruned last, or made first, come first; so parents precede children.
    this.inner = [...nodes.keys()]
      .filter((id) => this.children[id].length)
      .sort((a, b) => {
        const [first, second] = [nodes[a], nodes[b]];
        const byTime = second.closes - first.closes || first.opens - second.opens;
        return byTime || first.number - second.number;
      });
  }

  // The splits that some step shows. The others are only ever ghosts.
  get living() {
    return this.inner.filter((id) => this.nodes[id].opens < NEVER);
  }

  isSplit(id, step) {
    const node = this.nodes[id];
    return this.children[id].length > 0 && node.opens <= step && step < node.closes;
  }

  // "grown", "coming" (not yet grown) or "pruned".
  state(id, step) {
    if (!id || this.isSplit(this.nodes[id].parent, step)) return "grown";
    const { opens } = this.nodes[this.nodes[id].parent];
    return step < opens && opens < NEVER ? "coming" : "pruned";
  }

  leafCounts(step) {
    const counts = new Int32Array(this.nodes.length);
    for (let id = this.nodes.length - 1; id >= 0; id -= 1) {
      if (!this.isSplit(id, step)) counts[id] = 1;
      if (id) counts[this.nodes[id].parent] += counts[id];
    }
    return counts;
  }

  // The nodes that this step splits, judges, or turns into leaves.
  acting(step) {
    if (!step) return [];
    return this.inner.filter((id) => {
      const { opens, closes, judged } = this.nodes[id];
      return (
        opens === step || judged === step || (closes === step && this.state(id, step) === "grown")
      );
    });
  }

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
