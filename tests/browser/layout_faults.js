// Finds the faults in a page's layout. It is one expression, a function, which returns a sentence
// for each. With `mustFit`, nothing may need scrolling, as on a projector.
async ({ mustFit }) => {
  const SLACK = 1.5;
  const PICTURES = ".plot, .surface, .thumbnails, .js-plotly-plot";
  // No text may lie under these, except that of the nearest of their owners.
  const OPAQUE_OWNERS = `${PICTURES}, .topbar > *`;
  const OPAQUE = `${OPAQUE_OWNERS}, .shading`;
  const SMALLEST_PICTURE = { width: 150, height: 70 };
  // These are hidden on purpose, or float above the page.
  const IGNORED = `script, style, title, canvas *, .screen-reader-only, .outline, .tooltip,
    .definition, .hoverlayer, [data-testid=stToastContainer], [data-testid=stStatusWidget],
    [data-testid=stSidebar][data-collapsed=true]`;
  // A tree may be larger than its canvas, which is moved by dragging.
  const PANNED = ".surface, .drawing";

  for (let frame = 0; frame < 2; frame += 1) await new Promise(requestAnimationFrame);
  const faults = new Set();
  const texts = [];
  const covers = [];
  const describe = (element) =>
    element.dataset.testid ?? [element.localName, ...element.classList].slice(0, 3).join(".");
  const common = (a, b) => ({
    left: Math.max(a.left, b.left),
    right: Math.min(a.right, b.right),
    top: Math.max(a.top, b.top),
    bottom: Math.min(a.bottom, b.bottom),
  });
  const hasArea = (box) => box.right - box.left > SLACK && box.bottom - box.top > SLACK;

  /** Returns what shows of a box inside these clipping elements, and reports what is lost. */
  function shownPart(box, what, clips, mayShorten) {
    let shown = { left: box.left, right: box.right, top: box.top, bottom: box.bottom };
    let reachable = { ...shown };
    for (const { element, frame, style } of clips) {
      for (const [overflow, from, to] of [
        [style.overflowX, "left", "right"],
        [style.overflowY, "top", "bottom"],
      ]) {
        if (overflow === "visible") continue;
        const isOut = reachable[from] < frame[from] - SLACK || reachable[to] > frame[to] + SLACK;
        const scrolls = ["auto", "scroll"].includes(overflow);
        const isPage = element.matches("[data-testid=stMain]");
        const mayScroll = scrolls && !mustFit && !(isPage && from === "left");
        const isShortened = mayShorten && from === "left" && style.textOverflow === "ellipsis";
        if (isOut && !mayScroll && !isShortened && !element.matches(PANNED)) {
          faults.add(`${what} is cut off by ${describe(element)}`);
        }
        if (isOut) reachable = { ...reachable, [from]: frame[from], [to]: frame[to] };
        shown = {
          ...shown,
          [from]: Math.max(shown[from], frame[from]),
          [to]: Math.min(shown[to], frame[to]),
        };
      }
    }
    return shown;
  }

  function addText(node, element, clips) {
    const range = new Range();
    range.selectNode(node);
    const what = `“${node.data.trim().slice(0, 40)}”`;
    // A name in a table or a list may be of any length, and its tooltip has it whole.
    const mayShorten = Boolean(
      element.closest(
        ":is(td, li, button, .chip):is([title], :has([title])), button[title], .field",
      ),
    );
    for (const line of range.getClientRects()) {
      // The letters fill only the middle of a line.
      const spare = line.height * 0.2;
      const box = {
        left: line.left,
        right: line.right,
        top: line.top + spare,
        bottom: line.bottom - spare,
      };
      if (!hasArea(box)) continue;
      const shown = shownPart(box, what, clips, mayShorten);
      const isTurned = element.closest("text") && Math.abs(element.getScreenCTM().b) > 0.01;
      if (hasArea(shown) && !isTurned) texts.push({ what, node, box: shown });
    }
  }

  function visit(element, outerClips) {
    const style = getComputedStyle(element);
    if (element.matches(IGNORED) || style.display === "none" || style.opacity === "0") return;
    if (style.contentVisibility === "hidden" || style.clipPath === "inset(50%)") return;
    let clips = style.position === "fixed" ? [] : outerClips;
    const frame = element.getBoundingClientRect();
    if (element.matches(PICTURES)) {
      if (frame.width < SMALLEST_PICTURE.width || frame.height < SMALLEST_PICTURE.height) {
        faults.add(`${describe(element)} has collapsed`);
      }
    }
    const isShown = hasArea(frame) && style.visibility === "visible";
    if (isShown && element.matches(`${OPAQUE}, button, input[type=range]`)) {
      const box = shownPart(frame, describe(element), clips);
      const owner = element.closest(element.matches(".surface") ? ".canvas" : OPAQUE_OWNERS);
      if (element.matches(OPAQUE)) covers.push({ what: describe(element), owner, box });
    }
    if (style.overflow !== "visible" && !["inline", "contents"].includes(style.display)) {
      if (frame.width <= 1 && frame.height <= 1) return; // for screen readers only
      if (frame.height || element.localName !== "body")
        clips = [{ element, frame, style }, ...clips];
    }
    const isClosed = element.matches("details:not([open])");
    for (const node of (element.shadowRoot ?? element).childNodes) {
      if (isClosed && node.localName !== "summary") continue;
      if (node instanceof Element) visit(node, clips);
      else if (node instanceof Text && node.data.trim() && style.visibility === "visible") {
        addText(node, element, clips);
      }
    }
  }

  visit(document.body, []);
  texts.forEach((one, at) => {
    for (const other of texts.slice(at + 1)) {
      if (one.node !== other.node && hasArea(common(one.box, other.box))) {
        faults.add(`${one.what} overlaps ${other.what}`);
      }
    }
    for (const { what, owner, box } of covers) {
      if (!owner.contains(one.node) && hasArea(common(one.box, box))) {
        faults.add(`${what} covers ${one.what}`);
      }
    }
  });
  return [...faults];
};
