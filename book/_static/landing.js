// Show what the address points at, and hold it there while formulas and images move the page.
{
  const root = document.documentElement;
  const target = () => document.getElementById(location.hash.slice(1));
  let holding;

  function land() {
    holding?.abort();
    const place = target();
    if (!place?.closest("article")) return;
    for (let fold = place; (fold = fold.closest("details")); fold = fold.parentElement) {
      fold.open = true;
    }

    const layout = () =>
      `${Math.round(place.getBoundingClientRect().top + scrollY)} ${root.scrollHeight}`;
    let left;
    function show() {
      place.scrollIntoView({ behavior: "instant" });
      const quoted = place.querySelector("mark.quoted"); // by the search
      if (quoted?.getBoundingClientRect().bottom > 0.85 * innerHeight) {
        quoted.scrollIntoView({ behavior: "instant", block: "center" });
      }
      left = { scrollY, layout: layout() };
    }
    show();
    const resized = new ResizeObserver(show);
    resized.observe(place.closest("article"));

    const { signal } = (holding = new AbortController());
    const release = () => holding.abort();
    signal.onabort = () => resized.disconnect();
    for (const type of ["wheel", "touchmove", "pointerdown", "keydown", "beforeprint"]) {
      addEventListener(type, release, { signal, capture: true, passive: true });
    }
    // The browser scrolls too when the layout changes. Any other scrolling is the reader's.
    const scrolled = () => scrollY !== left.scrollY && layout() === left.layout && release();
    addEventListener("scroll", scrolled, { signal });
  }

  // After a reload or Back the browser restores the place.
  if (performance.getEntriesByType("navigation")[0].type === "navigate") land();
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (link) setTimeout(() => link.hash === location.hash && land());
  });
  addEventListener("hashchange", () => target()?.closest("details:not([open])") && land());
}
