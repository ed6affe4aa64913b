// The entry point of the app's script: the views of a report, and those that only the app has.
// To add a type of view, write its builder in this folder and list it here.

import { html } from "../../../engine/render/web/dom.js";
import { mountView, REPORT_BUILDERS } from "../../../engine/render/web/mount.js";
import { columns } from "./columns.js";
import { curves } from "./curves.js";
import { dots } from "./dots.js";
import { figureDownload } from "./figure-download.js";
import { gallery } from "./gallery.js";
import { helpButton } from "./help.js";
import { lesson } from "./lesson.js";
import { matrix } from "./matrix.js";
import { picture } from "./picture.js";
import { share } from "./share.js";
import { steps } from "./steps.js";
import { table } from "./table.js";
import { threshold } from "./threshold.js";

/** Builds a `StackView`: views one above the other, or side by side. */
function stack({ views, across }, { build }) {
  return html("div", { class: across ? "stack across" : "stack" }, ...views.map(build));
}

const APP_BUILDERS = {
  ...REPORT_BUILDERS,
  columns,
  curves,
  dots,
  figureDownload,
  gallery,
  help: helpButton,
  lesson,
  matrix,
  picture,
  share,
  stack,
  steps,
  table,
  threshold,
};

/** Returns the function that draws a view with this style sheet. Its result removes the view. */
export default function drawingWith(css) {
  const styles = new CSSStyleSheet();
  styles.replaceSync(css);
  return (component) => {
    const { adoptedStyleSheets } = component.parentElement;
    if (!adoptedStyleSheets.includes(styles)) adoptedStyleSheets.push(styles);
    return mountView(component, APP_BUILDERS);
  };
}
