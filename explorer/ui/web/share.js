// The Share button. It copies the page's link, adding the step and the node that are being shown.

import { button, html } from "../../../engine/render/web/dom.js";
import { pageState } from "../../../engine/render/web/playhead.js";

/** Returns the address to share. Some hosts show the app in a frame under their own address. */
function pageAddress() {
  try {
    return new URL(window.top.location.href);
  } catch {
    return new URL(window.location.href);
  }
}

function linkTo(query) {
  const link = pageAddress();
  link.search = query;
  // The last stage that was drawn may be that of another page or tab.
  const { playhead, canvas } = pageState.activeStage?.element.isConnected
    ? pageState.activeStage
    : {};
  if (playhead?.last) link.searchParams.set("at", playhead.step);
  if (Number.isInteger(canvas?.selected)) link.searchParams.set("node", canvas.selected);
  return link.href;
}

/** Builds the Share button and the panel that shows the link. */
export function share(first, { onUpdate, signal }) {
  let view = first;
  const field = html("input", {
    readonly: "",
    "aria-label": "Link",
    onfocus: () => field.select(),
  });
  const status = html("p", { role: "status" });
  const note = html("p");
  const panel = html("div", { class: "share-panel", hidden: "" }, status, field, note);

  async function copy() {
    field.value = linkTo(view.query);
    note.textContent = view.note;
    panel.hidden = false;
    field.focus();
    status.textContent = "Copy this link:";
    // Without HTTPS a page may not write to the clipboard.
    await navigator.clipboard?.writeText(field.value).then(
      () => status.replaceChildren("The link is copied."),
      () => {},
    );
  }

  const element = html("div", { class: "share" }, button("Share", "Share", copy, "action"), panel);
  const close = (event) => {
    if (event.key === "Escape" || !event.composedPath().includes(element)) panel.hidden = true;
  };
  for (const name of ["pointerdown", "keydown"]) document.addEventListener(name, close, { signal });
  onUpdate((newer) => {
    view = newer;
  });
  return element;
}
