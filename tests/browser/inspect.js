// Unfold the page, and list what a reader would find wrong with it.
async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const loaded = ["navigation", "resource"].flatMap((type) => performance.getEntriesByType(type));
  const bytes = loaded.reduce((sum, entry) => sum + entry.decodedBodySize, 0);
  all("article details").forEach((details) => (details.open = true));
  all("img").forEach((image) => (image.loading = "eager"));
  await Promise.allSettled(all("img").map((image) => image.decode()));
  // The page's scripts learn of the new sizes in one frame, and act in the next.
  for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);

  const prose = document.querySelector("article").cloneNode(true);
  prose.querySelectorAll("pre, code, mjx-container, script, style, textarea").forEach((node) => node.remove());
  const tex = prose.textContent.match(/.{0,30}(\\[([a-zA-Z]|\$[^$]+\$).{0,30}/g) ?? [];

  // The theme clips what sticks out of the text's column, so the page's own width would not tell.
  const column = document.querySelector(".bd-article-container");
  const excess = Math.max(...[document.documentElement, column].map((box) => box.scrollWidth - box.clientWidth));

  // A table, formula or listing that is cut off must show it, and a keyboard must reach the rest.
  const kinds = "table, pre, mjx-container";
  const hidesPart = (box) =>
    box.scrollWidth > box.clientWidth + 1 && getComputedStyle(box).overflowX !== "visible";
  const scrollsInSight = (box) =>
    getComputedStyle(box).overflowX === "auto" &&
    getComputedStyle(box, "::before").backgroundImage.includes("<svg") &&
    box.getAttribute("tabindex") === "0";
  const holders = new Set();
  for (const item of all(`article :is(${kinds})`)) {
    for (let box = item; box.localName !== "article"; box = box.parentElement) holders.add(box);
  }
  const cut = [...holders].filter((box) => hidesPart(box) && !scrollsInSight(box));

  return {
    bytes,
    links: all("a[href]").map((link) => new URL(link.getAttribute("href"), location).href),
    faults: [
      ...tex.map((text) => `not typeset: ${text}`),
      ...all("mjx-merror").map((error) => `TeX error: ${error.dataset.mjxError}`),
      ...all("img").filter((image) => !image.naturalWidth).map((image) => `broken: ${image.src}`),
      // Where an author gives no alt text, Sphinx puts the file's name.
      ...all("img").filter((image) => /^\s*$|\.(svg|png|jpe?g)$/.test(image.alt)).map((image) => `no alt text: ${image.src}`),
      ...cut.map((box) => `cut off with no sign: ${box.textContent.trim().slice(0, 60)}`),
      ...(excess > 1 ? [`scrolls sideways by ${excess} px`] : []),
    ],
  };
}
