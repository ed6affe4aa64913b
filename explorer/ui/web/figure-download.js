// The download button of a Plotly figure, which Streamlit draws just before this view.

import { keyOf, pageFinding, titledPicture } from "../../../engine/render/web/chart-download.js";
import { html } from "../../../engine/render/web/dom.js";
import { downloadButton } from "../../../engine/render/web/download.js";

/** Builds a `FigureDownloadView`. */
export function figureDownload({ title, key }) {
  const element = downloadButton("Download this chart", () => {
    const container = element.getRootNode().host.closest('[class*="st-key-downloadable-"]');
    const layers = [...container.querySelectorAll("svg.main-svg")];
    if (!layers.length) throw new Error("The chart is still being drawn. Try again.");
    const [width, height] = ["width", "height"].map((side) => layers[0].getAttribute(side));
    const style = `width: ${width}px; height: ${height}px`;
    const copies = layers.map((layer) => layer.cloneNode(true));
    const figure = html("div", { class: "plotly-figure", style }, ...copies);
    const [heading, subtitle] = title ? [title, ""] : pageFinding();
    return titledPicture(element, heading, subtitle, keyOf(key), figure);
  });
  return element;
}
