// Point the language link at the section that is being read, which has one id in both editions.
{
  const link = document.querySelector(".twin-link");
  const CARRIED = ["q", "level", "chapter"]; // a search, and the ledger's filters
  const SECTIONS = "article section > section[id]:has(> :is(h2, h3, h4)), .ledger :is(h2, h3)";
  const topOf = (element) => element.getBoundingClientRect().top;

  /** Where the address points or else a heading, if high on the screen; or the section above. */
  function section() {
    if (scrollY === 0) return;
    const all = [...document.querySelectorAll(SECTIONS)].filter((one) => one.offsetHeight);
    const atEnd = scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
    const isHigh = (one) => topOf(one) >= 0 && topOf(one) < innerHeight / (atEnd ? 1 : 3);
    const high = [...document.querySelectorAll("article :target"), ...all].find(isHigh);
    return all.findLast((one) => topOf(one) <= (high ? topOf(high) + 1 : 0));
  }

  function point() {
    const query = [...new URLSearchParams(location.search)];
    link.search = new URLSearchParams(query.filter(([name]) => CARRIED.includes(name)));
    if (!link.hash.includes("=")) link.hash = section()?.id ?? ""; // the explorer sets its state
  }

  if (link) {
    addEventListener("scrollend", point);
    for (const type of ["pointerenter", "pointerdown", "focus", "click"]) {
      link.addEventListener(type, point);
    }
  }
}
