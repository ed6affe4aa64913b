// The download button that trees and charts share, and saving a picture as SVG or PNG.

import { button, html, icon } from "./dom.js";

// Browsers refuse to make a larger bitmap.
const LONGEST_PNG_SIDE = 16000;
const MOST_PNG_PIXELS = 100e6;
const LONGEST_FILE_NAME = 60;

async function rasterised(source) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(source)}`;
  await image.decode();
  const { width, height } = image;
  const byArea = Math.sqrt(MOST_PNG_PIXELS / (width * height));
  const scale = Math.min(2, LONGEST_PNG_SIDE / Math.max(width, height), byArea);
  if (scale < 1) throw new Error("This picture is too large for a PNG. Download it as SVG.");
  const canvas = html("canvas", { width: width * scale, height: height * scale });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/** Returns a file's name, made from the words of a picture's title. */
function fileName(source, format) {
  const title = new DOMParser().parseFromString(source, "image/svg+xml").querySelector("title");
  const words = title.textContent.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["picture"];
  return `${[...words.join("-")].slice(0, LONGEST_FILE_NAME).join("")}.${format}`;
}

async function save(source, format) {
  const file =
    format === "png" ? await rasterised(source) : new Blob([source], { type: "image/svg+xml" });
  const href = URL.createObjectURL(file);
  html("a", { href, download: fileName(source, format) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
}

/**
 * Returns a button whose menu offers the two formats. `draw` returns a promise of the picture's SVG
 * source, and the message of any error that it throws is shown in the menu.
 */
export function downloadButton(label, draw) {
  const status = html("span", { role: "status" });
  const formats = ["svg", "png"].map((format) =>
    button(`Download ${format.toUpperCase()}`, format.toUpperCase(), async () => {
      status.textContent = "Drawing…";
      try {
        await save(await draw(), format);
        setOpen(false);
      } catch (error) {
        setOpen(true, error.message);
      }
    }),
  );
  const menu = html("span", { class: "menu" }, ...formats, status);
  const opener = button(label, icon("save"), () => setOpen(menu.hidden));
  function setOpen(isOpen, message = "") {
    if (!isOpen && menu.matches(":focus-within")) opener.focus();
    menu.hidden = !isOpen;
    opener.setAttribute("aria-expanded", isOpen);
    status.textContent = message;
  }
  setOpen(false);
  const onkeydown = (event) => event.key === "Escape" && setOpen(false);
  return html("span", { class: "download", onkeydown }, opener, menu);
}
