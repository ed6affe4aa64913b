// Definitions in place. This finds the glossary's terms in the text on screen and underlines the
// first use of each in a block. A definition shows on hover, on focus or on a tap.

import { clamp, html } from "./dom.js";

// A block is a mounted view, or a piece of the app's own text.
const TERM_BLOCKS = ".root, .te";
const TEXT_WITH_TERMS = "p, h2, h3, li, th:not([scope=row]), .score";
const TEXT_WITHOUT_TERMS =
  "a, button, code, dfn, summary, svg, .outline, .screen-reader-only, .tooltip, .no-terms";
const DEFINITION_MARGIN = 8;
const DEFINITION_LINGER_MS = 150;

// Each view may have its own copy of this script, so they share this through a global.
globalThis.treeExplorerTerms ??= { roots: new Set(), bySpelling: new Map(), pattern: null };
const knownTerms = globalThis.treeExplorerTerms;

/** Sets the `GlossaryEntry` records to look for, and marks all watched text afresh. */
export function useGlossary(entries) {
  const pairs = entries.flatMap((entry) => entry.spellings.map((spelling) => [spelling, entry]));
  const choices = pairs
    .map(([spelling]) => spelling.replaceAll(".", "\\.").replaceAll(" ", "[ -]"))
    .sort((a, b) => b.length - a.length);
  // A name in quotation marks is matched first, so that no term is found inside it.
  const letter = "[\\p{L}\\p{N}_…]";
  const source = `“[^”]*”|(?<!${letter})(${choices.join("|")})(?!${letter})`;
  if (source === knownTerms.source) return;
  Object.assign(knownTerms, { source, pattern: new RegExp(source, "giu") });
  knownTerms.bySpelling = new Map(pairs);
  for (const root of knownTerms.roots) {
    for (const term of root.querySelectorAll("dfn[data-term]")) {
      const parent = term.parentNode;
      term.replaceWith(term.textContent);
      parent.normalize();
    }
    markBlocksIn(root);
  }
}

/** Marks the terms in the blocks under `root`, now and whenever their text changes. */
export function watchTerms(root, signal) {
  if (knownTerms.roots.has(root)) return;
  const observer = new MutationObserver((records) => {
    const blocks = new Set();
    for (const { target, addedNodes } of records) {
      if (target instanceof SVGElement) continue;
      const block = target.closest(TERM_BLOCKS);
      if (block) blocks.add(block);
      else for (const added of addedNodes) if (added instanceof HTMLElement) markBlocksIn(added);
    }
    for (const block of blocks) markBlock(block);
    observer.takeRecords();
    if (knownTerms.open && !knownTerms.open.isConnected) hideDefinition();
  });
  markBlocksIn(root);
  observer.observe(root, { childList: true, subtree: true });
  knownTerms.roots.add(root);
  signal?.addEventListener("abort", () => {
    observer.disconnect();
    knownTerms.roots.delete(root);
    if (root.contains(knownTerms.open ?? null)) hideDefinition();
  });
}

/** Returns a label that is underlined as a whole. It shows `help`, and then defines its terms. */
export function explainedLabel(label, help) {
  const lines = () => {
    const entries = new Set(termsIn(label).map(({ entry }) => entry));
    return [html("p", {}, help), ...[...entries].map(definitionLine)];
  };
  return termElement(label, { "aria-description": help }, lines);
}

function termsIn(text) {
  if (!knownTerms.pattern) return [];
  return [...text.matchAll(knownTerms.pattern)]
    .map(({ 0: words, 1: spelling, index }) => {
      const entry = knownTerms.bySpelling.get(spelling?.toLowerCase().replaceAll("-", " "));
      return { words, index, entry };
    })
    .filter(({ entry }) => entry);
}

function markBlocksIn(element) {
  if (element.matches(TERM_BLOCKS)) markBlock(element);
  else for (const block of element.querySelectorAll(TERM_BLOCKS)) markBlock(block);
}

function markBlock(block) {
  if (!knownTerms.pattern) return;
  const marked = new Set([...block.querySelectorAll("dfn")].map((term) => term.dataset.term));
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_ALL, (node) => {
    if (node.matches?.(TEXT_WITHOUT_TERMS)) return NodeFilter.FILTER_REJECT;
    const isText = node instanceof Text && node.parentElement.closest(TEXT_WITH_TERMS);
    return isText ? NodeFilter.FILTER_ACCEPT : NodeFilter.FILTER_SKIP;
  });
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    const parts = [];
    let end = 0;
    for (const { words, index, entry } of termsIn(text.data)) {
      if (marked.has(entry.name)) continue;
      marked.add(entry.name);
      const attributes = { "data-term": entry.name, "aria-description": entry.definition };
      const term = termElement(words, attributes, () => [definitionLine(entry)]);
      parts.push(text.data.slice(end, index), term);
      end = index + words.length;
    }
    if (parts.length) text.replaceWith(...parts, text.data.slice(end));
  }
}

function definitionLine({ name, definition }) {
  return html("p", {}, html("b", {}, `${name}:`), ` ${definition}`);
}

function termElement(words, attributes, lines) {
  const show = () => showDefinition(term, lines());
  const listeners = {
    onpointerenter: show,
    onfocus: show,
    onclick: show,
    onpointerleave: ({ pointerType }) => pointerType !== "touch" && hideDefinitionSoon(),
    onblur: hideDefinition,
  };
  // The empty title keeps the browser from showing that of an enclosing element as well.
  const term = html("dfn", { tabindex: 0, title: "", ...attributes, ...listeners }, words);
  return term;
}

/** Returns the page's one definition box. As a popover, it is clipped by no container. */
function definitionBox() {
  if (!knownTerms.box) {
    knownTerms.box = html("div", {
      class: "definition",
      role: "tooltip",
      popover: "manual",
      onpointerenter: () => clearTimeout(knownTerms.timer),
      onpointerleave: hideDefinitionSoon,
    });
    document.body.append(knownTerms.box);
    document.addEventListener("keydown", ({ key }) => key === "Escape" && hideDefinition());
    document.addEventListener("pointerdown", (event) => {
      if (!event.composedPath().includes(knownTerms.open)) hideDefinition();
    });
    document.addEventListener("scroll", placeDefinition, true);
  }
  return knownTerms.box;
}

function showDefinition(term, lines) {
  const box = definitionBox();
  clearTimeout(knownTerms.timer);
  knownTerms.open = term;
  box.replaceChildren(...lines);
  box.togglePopover(true);
  placeDefinition();
}

/** Puts the box under its term, or above it if there is no room, and inside the window. */
function placeDefinition() {
  const { box, open } = knownTerms;
  if (!open) return;
  const { left, top, bottom } = open.getBoundingClientRect();
  const { clientWidth } = document.documentElement;
  const furthest = clientWidth - box.offsetWidth - DEFINITION_MARGIN;
  const fitsBelow = bottom + box.offsetHeight + DEFINITION_MARGIN <= window.innerHeight;
  box.style.left = `${clamp(left, DEFINITION_MARGIN, furthest)}px`;
  box.style.top = `${fitsBelow ? bottom + 4 : top - box.offsetHeight - 4}px`;
}

function hideDefinition() {
  knownTerms.open = null;
  knownTerms.box?.togglePopover(false);
}

/** Hides the box after a moment, in which the pointer may move onto it. */
function hideDefinitionSoon() {
  clearTimeout(knownTerms.timer);
  knownTerms.timer = setTimeout(hideDefinition, DEFINITION_LINGER_MS);
}
