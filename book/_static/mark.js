// Arriving from the search: mark the words of `?mark=` in the section of `#`, and bring them in view.
(() => {
  const asked = new URLSearchParams(location.search).getAll("mark").slice(0, 20);
  if (!asked.length) return;
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  const section = target?.closest("section, dl.py");
  if (!section) return;
  const heading = section.querySelector("h1, h2, h3, h4, .sig-name");
  const BLOCK = "h1, h2, h3, h4, .sig-name, p, .claim-plain";
  const NOT_PROSE = "details, pre, .playground, .explorer, .headerlink";

  const plain = (text) => text.replace(/\s+/g, " ").trim();
  const words = asked.map(plain).filter(Boolean);
  /** Anywhere in Chinese; in English, as whole words. */
  const pattern = (word) =>
    word
      .replace(/[.*+?^${}()|[\]\\]/g, "\\$&")
      .replaceAll(" ", "\\s+")
      .replace(/^\w/, "(?<![a-z])$&")
      .replace(/\w$/, "$&(?![a-z])");
  const longestFirst = words.toSorted((a, b) => b.length - a.length);
  const any = new RegExp(longestFirst.map(pattern).join("|") || "(?!)", "gi");

  function wrap(nodes) {
    const mark = Object.assign(document.createElement("mark"), { className: "found" });
    nodes[0].before(mark);
    mark.append(...nodes);
  }

  /** Marks a block, across its bold text and links, and gives the number of different words. */
  function markIn(block) {
    const texts = [];
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
    let whole = "";
    while (walker.nextNode()) {
      texts.push([walker.currentNode, whole.length]);
      whole += walker.currentNode.data;
    }
    const matches = [...whole.matchAll(any)].reverse();
    for (const { 0: word, index } of matches)
      for (const [node, start] of texts) {
        const [from, to] = [
          Math.max(0, index - start),
          Math.min(node.length, index + word.length - start),
        ];
        const inFormula = node.parentElement.closest(".math");
        if (from >= to || (inFormula && to - from < node.length)) continue;
        if (!inFormula) node.splitText(to);
        wrap([inFormula ?? node.splitText(from)]);
      }
    return new Set(matches.map(([word]) => word.toLowerCase())).size;
  }

  const blocks = [...section.querySelectorAll(BLOCK)].filter(
    (block) => block.closest("section, dl.py") === section && !block.closest(NOT_PROSE),
  );
  const counts = blocks.map(markIn);
  if (!section.querySelector("mark.found"))
    wrap([...heading.childNodes].filter((node) => !node.matches?.(".headerlink")));
  const best = heading.querySelector("mark.found")
    ? heading
    : blocks[counts.indexOf(Math.max(...counts))];

  /** The heading at the top, if the best block is then on the screen too. */
  function land() {
    section.scrollIntoView({ behavior: "instant" });
    const mark = best.querySelector("mark.found") ?? best;
    if (mark.getBoundingClientRect().bottom > 0.85 * innerHeight)
      mark.scrollIntoView({ behavior: "instant", block: "center" });
  }
  if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") return; // Back restores
  // Formulas and figures go on changing the page's height, until the reader takes over.
  const observer = new ResizeObserver(land);
  observer.observe(section.closest("article"));
  for (const type of ["wheel", "pointerdown", "keydown"])
    addEventListener(type, () => observer.disconnect(), { once: true, passive: true });
})();
