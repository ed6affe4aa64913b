// The tree canvas. It decides which nodes are shown and where, and gives each node the state that
// it has at the current step. The scene comes from `engine/render/scene.py`.

import { describeNode, fillLegend, toolbar } from "./canvas-frame.js";
import { drawEdge, drawNode, updateBadges, updateLargeFigure } from "./cards.js";
import { clamp, html, onResize, svg, TextMeasurer } from "./dom.js";
import { addGestures } from "./gestures.js";
import { arrange, LARGEST_FIT, placeNodes } from "./layout.js";
import { FONT_SIZE, SMALLEST_READABLE_SCALE } from "./measuring.js";
import { outline } from "./outline.js";
import { OVERVIEW_HEIGHT, Overview } from "./overview.js";
import { pageState } from "./playhead.js";
import { Tree } from "./tree.js";
import { Viewport } from "./viewport.js";

const MARGIN = 10;
const FOLD_BUTTONS_WIDTH = 90;
const OUTLINE_DELAY_MS = 400;
const KEYBOARD_HELP =
  "Tree. Arrow keys move between nodes, Enter folds, Space plays, comma and dot step.";

/** Draws one pane's tree, with zooming, folding and selection, and follows the playhead. */
export class Canvas {
  constructor(pane, context, { onSelect, onFullScreen, onDownload }) {
    const { playhead, signal } = context;
    Object.assign(this, { pane, playhead, onSelect, onDownload, selected: null, traced: null });
    this.edges = svg("g");
    this.cards = svg("g");
    this.world = svg("g", {}, this.edges, this.cards);
    this.drawing = svg("svg", { class: "drawing" }, this.world);
    const focusable = { tabindex: 0, role: "application", "aria-label": KEYBOARD_HELP };
    this.surface = html("div", { class: "surface", ...focusable }, this.drawing);
    this.tooltip = html("div", { class: "tooltip", hidden: "" });
    this.announcement = html("div", { class: "screen-reader-only", "aria-live": "polite" });
    this.outline = html("div", { class: "screen-reader-only outline" });
    this.message = html("p", { class: "message" });
    this.legend = html("div", { class: "legend" });
    this.overview = new Overview((id) => this.reveal(id));
    this.viewport = new Viewport(this.surface, () => this.paint());
    const title =
      pane.title &&
      html("h3", { style: `--tone: ${pane.color}` }, pane.title, html("small", {}, pane.subtitle));
    const layers = [this.surface, this.overview.element, this.message, this.tooltip];
    layers.push(this.announcement, this.outline);
    this.tools = toolbar(this, context, onFullScreen);
    this.topbar = html("div", { class: "topbar" }, title, this.legend, this.tools);
    const field = html("div", { class: "field" }, ...layers);
    this.element = html("div", { class: "canvas" }, this.topbar, field);
    addGestures(this);
    for (const name of ["step", "state"]) {
      playhead.on(name, signal, () => this.showStep());
      playhead.on(name, signal, () => this.writeOutline());
    }
    playhead.on("view", signal, () => this.readScene());
    playhead.on("stepped", signal, () => this.showComparedBranch());
    playhead.on("trace", signal, (leaf) => {
      this.traced = leaf;
      this.showStep();
    });
    onResize(this.surface, signal, (_, height) => {
      this.element.style.setProperty("--canvas-height", `${height}px`);
      this.measurer = new TextMeasurer(this.surface, FONT_SIZE);
      this.rearrange();
    });
  }

  /** Shows a scene, or `message` if there is none. */
  setScene(scene, message = "") {
    this.message.textContent = scene ? "" : message;
    if (scene === this.scene) return;
    this.scene = scene;
    this.selected = this.pane.selected ?? null;
    this.traced = null;
    this.tooltip.hidden = true;
    this.choices = scene?.nodes;
    this.readScene();
    if (scene) this.playhead.emit("inspect", { scene, id: this.selected ?? 0 });
  }

  /** The leaves whose paths are highlighted, if there are any. */
  get pathsTo() {
    return this.scene?.pathsTo ?? this.pane.pathsTo;
  }

  /** Takes the ticks and names from a newer scene of the same tree, without moving the view. */
  showChoices(scene) {
    this.choices = scene.nodes;
    this.showStep();
  }

  /** Draws the scene afresh, with the cards of the chosen view. */
  readScene() {
    this.tree = this.scene && new Tree(this.scene, pageState.showsClasses);
    if (this.tree) {
      this.element.classList.toggle("has-class-view", Boolean(this.scene.classView));
      this.overview.setTree(this.tree);
      this.playhead.subject = this.scene.subject;
    }
    this.rearrange();
    this.writeOutline();
  }

  /** Rewrites the outline for screen readers after a pause. Nobody reads it during playback. */
  writeOutline() {
    clearTimeout(this.outlineTimer);
    if (this.playhead.playing) return;
    this.outlineTimer = setTimeout(() => {
      const { tree, playhead } = this;
      this.outline.replaceChildren(tree ? outline(tree, playhead.step, this.segments()) : "");
    }, OUTLINE_DELAY_MS);
  }

  /** Whether the tree is part of the way through its growth, when the order of splits is shown. */
  get isGrowing() {
    return this.tree.grows && (this.playhead.playing || this.playhead.step < this.playhead.last);
  }

  /** Returns each node's segment number. A tree has none until it is fully grown. */
  segments() {
    return this.isGrowing ? [] : this.tree.segmentNumbers(this.playhead.step);
  }

  describe(id) {
    const segment = this.segments()[id];
    const { segmentName, ticked } = this.choices[id];
    const marks = [segmentName && ` “${segmentName}”`, ticked && " (ticked)"].filter(Boolean);
    return describeNode(this.tree, id, this.playhead.step, segment && segment + marks.join(""));
  }

  /** Returns the room for the tree under the top bar, and the bar's height and its empty part. */
  availableSize(withOverview = !this.overview.element.hidden) {
    const { clientWidth, clientHeight } = this.surface;
    const { tools, topbar } = this;
    const before = [...topbar.children].filter((part) => part !== tools);
    const start = Math.max(0, ...before.map((part) => part.offsetLeft + part.offsetWidth));
    // The buttons that fold come and go, which must not move the tree.
    const foldButtons = [...tools.querySelectorAll(".unfold, .refold")];
    const end = foldButtons.reduce((left, one) => left + one.offsetWidth, tools.offsetLeft);
    const gap = [start - MARGIN, end - MARGIN - (withOverview ? FOLD_BUTTONS_WIDTH : 0)];
    const bar = { height: topbar.offsetHeight - MARGIN / 2, gap };
    const height = clientHeight - bar.height - 2 * MARGIN - (withOverview ? OVERVIEW_HEIGHT : 0);
    return { width: clientWidth - 2 * MARGIN, height, bar };
  }

  /**
   * Chooses again which nodes to fold, keeping the path to `wanted` open, and fits the tree into
   * view.
   */
  rearrange(wanted = this.selected ?? this.pathsTo?.[0]) {
    this.clear();
    this.layout = null;
    this.foldedByUser = new Set();
    this.overview.element.hidden = true;
    if (!this.tree || !this.measurer) return;
    fillLegend(this.legend, this.tree);
    const options = {
      measurer: this.measurer,
      sideways: pageState.sideways.has(this.pane.title),
      unfolded: this.pane.unfolded,
      wanted,
    };
    Object.assign(
      this,
      arrange(this.tree, options, this.availableSize(false), this.availableSize(true)),
    );
    this.overview.element.hidden = this.isWhole;
    this.relayout();
    this.element.classList.remove("refolded");
    this.fit();
    if (!this.isWhole && this.viewport.scale < SMALLEST_READABLE_SCALE) this.zoomToNode(wanted);
  }

  /** Shows one node and its children at full size, for a tree that is too wide to read whole. */
  zoomToNode(id) {
    const { viewport, layout } = this;
    const { x, y, width, height } = layout.places.get(id ?? 0);
    const start = (at, size) => 2 * MARGIN + size / 2 - at;
    const room = this.availableSize();
    const middle = room.bar.height + room.height / 2 - y;
    if (id) {
      // The top of the tree goes out of view only as far as is needed to show the rest.
      const top = room.bar.height + MARGIN;
      const highest = top + Math.min(0, room.height - layout.height);
      viewport.set(viewport.width / 2 - x, clamp(middle, highest, top), 1);
    } else if (layout.sideways) viewport.set(start(x, width), middle, 1);
    else viewport.set(viewport.width / 2 - x, room.bar.height + start(y, height), 1);
  }

  clear() {
    this.drawn = new Map();
    this.edges.replaceChildren();
    this.cards.replaceChildren();
  }

  relayout() {
    this.layout = placeNodes(this.tree, this.open, this.style, this.availableSize());
    this.element.classList.toggle("has-folds", this.foldedNodes().length > 0);
    this.element.classList.add("refolded");
    this.clear();
  }

  isFolded(id) {
    return this.tree.children[id].length > 0 && !this.open.has(id);
  }

  foldedNodes() {
    return [...this.layout.places.keys()].filter((id) => this.isFolded(id));
  }

  /** Zooms and pans so that all the unfolded nodes are in view. */
  fit() {
    if (!this.layout) return;
    const room = this.availableSize();
    const { width, height, sideways, rise } = this.layout;
    const fitting = Math.min(room.width / width, (room.height + rise) / height);
    const scale = clamp(fitting, 0.001, LARGEST_FIT);
    const spareHeight = room.height + rise - height * scale;
    // A tree that is zoomed far out has more than its root at the height of the bar.
    const under = room.bar.height - rise * Math.min(scale / SMALLEST_READABLE_SCALE, 1);
    const top = under + (sideways ? spareHeight / 2 : Math.min(spareHeight / 2, 40));
    this.viewport.smallestScale = Math.min(scale, 0.3);
    this.viewport.set(MARGIN + (room.width - width * scale) / 2, MARGIN + top, scale);
  }

  toggleDirection() {
    if (!pageState.sideways.delete(this.pane.title)) pageState.sideways.add(this.pane.title);
    this.rearrange();
  }

  /** Lays the tree out again after `change`, keeping the node `anchor` where it is on screen. */
  refold(anchor, change) {
    const { viewport } = this;
    const before = this.layout.places.get(anchor);
    change();
    this.relayout();
    const after = this.layout.places.get(anchor);
    const shift = (axis) => viewport[axis] + (before[axis] - after[axis]) * viewport.scale;
    viewport.set(shift("x"), shift("y"));
  }

  toggleFold(id) {
    const children = this.tree.children[id];
    if (!children.length || !this.layout.places.has(id)) return;
    this.refold(id, () => this.open.delete(id) || this.open.add(id));
    if (!this.open.has(id)) this.foldedByUser.add(id);
    if (this.open.has(id) && !children.every((child) => this.isInView(child))) {
      this.viewport.centre(this.layout.places.get(id));
    }
  }

  unfoldLevel() {
    for (const id of this.foldedNodes()) this.open.add(id);
    this.relayout();
    this.fit();
  }

  isInView(id) {
    const spot = this.layout.places.get(id);
    return this.viewport.touches(spot, spot, -30 * this.viewport.scale);
  }

  /** Selects a node before the canvas has a size, so that the first layout has it in view. */
  openAt(id) {
    if (!this.tree?.nodes[id]) return;
    this.select(id);
    this.rearrange();
  }

  reveal(id) {
    this.bringIntoView(id);
    this.select(id);
  }

  /**
   * In bottom-up pruning, brings into view the branch that the current step compares with a leaf.
   */
  showComparedBranch() {
    const id = this.tree?.inner.find((at) => this.tree.nodes[at].comparedAt === this.playhead.step);
    if (id !== undefined) this.bringIntoView(this.tree.children[id][0]);
  }

  bringIntoView(id) {
    if (!this.layout.places.has(id)) {
      this.refold(0, () => {
        for (const ancestor of this.tree.path(id).slice(0, -1)) this.open.add(ancestor);
      });
    }
    const { scale } = this.viewport;
    if (!this.isInView(id) || scale < SMALLEST_READABLE_SCALE) {
      this.viewport.centre(this.layout.places.get(id), Math.max(scale, 1));
    }
  }

  /** Selects a node, or none for `null`, and tells screen readers and the server. */
  select(id) {
    if (id === this.selected && this.traced === null) return;
    this.selected = id;
    this.playhead.emit("trace", null);
    this.playhead.emit("inspect", { scene: this.scene, id: id ?? 0 });
    this.highlightRows(id);
    this.announcement.textContent = id === null ? "" : this.describe(id).join(" ");
    this.onSelect(id);
  }

  /** Asks the other views of this playback to highlight the rows that pass through a node. */
  highlightRows(id) {
    this.playhead.emit("focus", id === null ? null : this.tree.subtree(id));
  }

  /** Draws the nodes that are now near the screen. A large tree is never drawn all at once. */
  paint() {
    if (!this.layout) return;
    const { x, y, scale } = this.viewport;
    this.world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    const zoom = scale >= SMALLEST_READABLE_SCALE ? "near" : scale >= 0.5 ? "middle" : "far";
    this.drawing.dataset.zoom = zoom;
    for (const [id, spot] of this.layout.places) {
      const parent = this.layout.places.get(this.tree.nodes[id].parent) ?? spot;
      if (this.drawn.has(id) || !this.viewport.touches(spot, parent, 160 * scale)) continue;
      this.drawn.set(id, this.draw(id));
    }
    if (zoom === "middle")
      for (const { card } of this.drawn.values()) updateLargeFigure(card, scale);
    this.showStep();
  }

  draw(id) {
    const edge = id ? drawEdge(this.tree, id, this.layout) : null;
    const card = drawNode(this.tree, id, this.layout, this.measurer, this.isFolded(id));
    if (edge) this.edges.append(edge);
    this.cards.append(card);
    return { edge, card };
  }

  /** Sets each drawn node's CSS classes and badge for the current step. */
  showStep() {
    if (!this.layout) return;
    const { tree, layout, playhead } = this;
    const { step } = playhead;
    const leafCounts = tree.leafCounts(step);
    const segments = this.segments();
    const shownAs = (id) => tree.path(id).findLast((above) => layout.places.has(above));
    const isMidPlayback = playhead.playing || step < playhead.last;
    const acting = new Set(isMidPlayback ? tree.acting(step).map(shownAs) : []);
    const end = this.traced ?? this.selected;
    const ends = end === null ? (this.pathsTo ?? []) : [end];
    const onPath = new Set(ends.flatMap((id) => tree.path(id)));
    for (const [id, parts] of this.drawn) {
      const isSplit = tree.isSplit(id, step);
      const hiddenLeaves = this.isFolded(id) && isSplit ? leafCounts[id] : 0;
      const order = isSplit && this.isGrowing ? tree.nodes[id].number : 0;
      const classes = [
        tree.state(id, step),
        isSplit ? "split" : "leaf",
        hiddenLeaves && "folded",
        order && "ordered",
        acting.has(id) && "acting",
        onPath.has(id) && "on-path",
        id === this.selected && "selected",
        segments[id] && this.choices[id].ticked && "ticked",
        end === null && this.pathsTo && !onPath.has(id) && "off-path",
      ]
        .filter(Boolean)
        .join(" ");
      const shown = `${classes} ${hiddenLeaves} ${segments[id]}`;
      if (parts.shown === shown) continue;
      parts.shown = shown;
      parts.card.setAttribute("class", `node ${classes}`);
      parts.edge?.setAttribute("class", `edge ${classes}`);
      updateBadges(parts.card, { segment: segments[id], hiddenLeaves, order });
    }
    this.overview.draw(step, (id) => layout.places.has(id) && this.isInView(id));
  }

  /** Returns the SVG source of the tree at this step, with only the folds that the user made. */
  async picture() {
    const { pane, playhead } = this;
    if (pane.picture) {
      playhead.seek(playhead.last);
      return pane.picture;
    }
    playhead.pause();
    return this.onDownload({
      step: playhead.step,
      showsClasses: Boolean(pageState.showsClasses),
      sideways: pageState.sideways.has(pane.title),
      folded: [...this.foldedByUser].filter((id) => this.isFolded(id)),
    });
  }
}
