// The entry point of the script in a report or a notebook.

import { mountView, REPORT_BUILDERS } from "./mount.js";
import { useGlossary } from "./terms.js";

/** Draws one view with the terms of `component.glossary` underlined, and returns a function that removes it. */
export default function mount(component) {
  useGlossary(component.glossary);
  return mountView(component, REPORT_BUILDERS);
}
