// The entry point of the script in a report or a notebook.

import { mountView, REPORT_BUILDERS } from "./mount.js";

/** Draws one view, and returns a function that removes it. */
export default function mount(component) {
  return mountView(component, REPORT_BUILDERS);
}
