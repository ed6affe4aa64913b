// The Help button and its panel: what the page shows, the tour, and the glossary with a search.

import { button, html } from "../../../engine/render/web/dom.js";
import { useGlossary, watchTerms } from "../../../engine/render/web/terms.js";

const searchable = (text) => text.toLowerCase().replaceAll("-", " ").trim();

/** Returns the entries that match a search: first by their names, then by their definitions. */
function matchingEntries(glossary, search) {
  const has = (text) => searchable(text).includes(searchable(search));
  const named = glossary.filter(({ name, spellings }) => [name, ...spellings].some(has));
  return [...new Set([...named, ...glossary.filter(({ definition }) => has(definition))])];
}

/** Builds a `HelpView`. Asking for the tour sends the message "taken". */
export function helpButton(first, { onUpdate, send }) {
  let view = first;
  const about = html("div", { class: "help-about" });
  const list = html("div", {
    class: "help-terms",
    tabindex: 0,
    role: "group",
    "aria-label": "Terms",
  });
  const search = html("input", {
    type: "search",
    placeholder: "Search, for example “AUC”",
    "aria-label": "Search the glossary",
    oninput: showTerms,
  });

  function showTerms() {
    const lines = matchingEntries(view.glossary, search.value).map(({ name, definition }) =>
      html("p", {}, html("b", {}, name), definition),
    );
    const none = html("p", { role: "status" }, "No term matches that.");
    list.replaceChildren(...(lines.length ? lines : [none]));
    list.scrollTop = 0;
  }

  function fill({ newState }) {
    if (newState !== "open") return;
    about.replaceChildren(
      html("h3", {}, `What ${view.page} shows`),
      html("p", {}, view.shows),
      html("h3", {}, "What to do next"),
      html("ul", {}, ...view.next.map((text) => html("li", {}, text))),
    );
    showTerms();
  }

  function startTour() {
    panel.hidePopover();
    send("taken", {});
  }

  const close = button("Close Help", "Close", () => panel.hidePopover());
  const panel = html(
    "div",
    {
      class: "help-panel no-terms",
      popover: "",
      role: "dialog",
      "aria-label": "Help",
      onbeforetoggle: fill,
    },
    about,
    html(
      "div",
      { class: "help-actions" },
      button("Take the tour", "Take the tour", startTour, "action"),
      close,
    ),
    html("h3", {}, "Glossary"),
    search,
    list,
  );
  const opener = html("button", { type: "button", class: "action" }, "Help");
  opener.popoverTargetElement = panel;

  useGlossary(view.glossary);
  watchTerms(document.body);
  onUpdate((newer) => {
    view = newer;
    useGlossary(view.glossary);
  });
  return html("div", {}, opener, panel);
}
