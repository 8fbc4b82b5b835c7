// Arriving from the search: mark the words of `?mark=` in the section of `#`. See landing.js too.
(() => {
  const asked = new URLSearchParams(location.search).getAll("mark").slice(0, 20);
  if (!asked.length) return;
  const target = document.getElementById(location.hash.slice(1));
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
  // Unless the heading has a mark, the block with the most words is the one that the hit quoted.
  if (!heading.querySelector("mark.found"))
    blocks[counts.indexOf(Math.max(...counts))].querySelector("mark.found").classList.add("quoted");
})();
