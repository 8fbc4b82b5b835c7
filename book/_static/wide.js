// Shrinks a table or formula that is a little too wide, and marks for wide.css what still scrolls.

{
  const article = document.querySelector("article");
  const all = (selector) => [...article.querySelectorAll(selector)];
  const SHRINKS = ".scroll, .pst-scrollable-table-container, span.math, mjx-container[display]";
  const SCROLLS = `${SHRINKS}, p, pre, .live-formula`;
  const SMALLEST = 0.75; // of its size; below that a subscript cannot be read
  const SLACK = 0.98; // since letters do not shrink in exact proportion

  const isTooWide = (box) =>
    !box.closest("details:not([open])") &&
    box.scrollWidth > box.clientWidth + 1 &&
    getComputedStyle(box).overflowX !== "visible";

  /** The sides of `box` beyond which there is more. */
  function sidesOf({ scrollLeft, clientWidth, scrollWidth }) {
    const left = scrollLeft > 1 ? ["left"] : [];
    return [...left, ...(scrollLeft + clientWidth < scrollWidth - 1 ? ["right"] : [])].join(" ");
  }

  // Each step measures all its boxes before it changes one, or the page is laid out for each.
  function shrink() {
    const ratios = all(SHRINKS)
      .filter(isTooWide)
      .map((box) => [box, box.clientWidth / box.scrollWidth]);
    for (const [box, ratio] of ratios.filter(([, ratio]) => ratio >= SMALLEST)) {
      box.dataset.shrunk = "";
      box.style.setProperty("--shrink", SLACK * ratio);
    }
  }

  function mark() {
    const measured = all(SCROLLS)
      .filter(isTooWide)
      .map((box) => {
        const { paddingLeft: left, paddingTop: top } = getComputedStyle(box);
        const sizes = { left, top, width: `${box.clientWidth}px`, height: `${box.clientHeight}px` };
        return [box, sidesOf(box), sizes];
      });
    for (const [box, sides, sizes] of measured) {
      for (const name in sizes) box.style.setProperty(`--box-${name}`, sizes[name]);
      box.dataset.more = sides;
      box.tabIndex = 0;
    }
  }

  function fit() {
    for (const box of all("[data-shrunk]")) delete box.dataset.shrunk;
    for (const box of all("[data-more]")) {
      delete box.dataset.more;
      box.tabIndex = -1;
    }
    shrink();
    mark();
  }

  // The article's size changes when the screen turns, a fold opens, or a formula or result comes.
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(article);
  document.fonts.addEventListener("loadingdone", fit);
  article.addEventListener(
    "scroll",
    ({ target }) => {
      if ("more" in target.dataset) target.dataset.more = sidesOf(target);
    },
    { capture: true },
  );
}
