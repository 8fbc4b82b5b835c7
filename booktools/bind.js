// Run on an edition's index: replace it by the whole book as one document, ready to print.
async (contentsTitle) => {
  const nameOf = (href) => new URL(href, location).pathname.match(/([\w-]+)\.html$/)?.[1];
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  /** A page's article. Ids get the page's name before them, and links follow. */
  async function chapter(name) {
    const html = await (await fetch(`${name}.html`)).text();
    const article = new DOMParser().parseFromString(html, "text/html").querySelector("article");
    const bound = make("div", { id: name, className: "pdf-chapter" });
    bound.append(...article.children);
    bound.querySelectorAll(".toctree-wrapper, .headerlink, .x-notice, script, link").forEach((node) => node.remove());
    bound.querySelectorAll("[id]").forEach((node) => (node.id = `${name}--${node.id}`));
    bound.querySelectorAll("details:not(.hide, .code)").forEach((node) => (node.open = true));
    bound.querySelectorAll("img").forEach((node) => (node.loading = "eager"));
    for (const link of bound.querySelectorAll("a[href]")) {
      const href = link.getAttribute("href"); // a link in the map is SVG, and has no such property
      const { origin, hash } = new URL(href, location);
      if (origin !== location.origin) continue;
      const target = href.startsWith("#") ? name : nameOf(href);
      const place = hash && !hash.includes("=") ? `--${hash.slice(1)}` : ""; // not the explorer's state
      if (target) link.setAttribute("href", `#${target}${place}`);
      else link.removeAttribute("href");
    }
    return bound;
  }

  const title = document.querySelector(".logo__title").textContent;
  const cover = make("div", { className: "pdf-cover", textContent: title });
  const contents = make("div", { className: "pdf-contents pdf-chapter" });
  contents.append(make("h1", { textContent: contentsTitle }));
  const names = ["index"];
  for (const item of document.querySelectorAll(".bd-docs-nav :is(.caption, .toctree-l1 > a)")) {
    const { textContent, href } = item;
    if (href) names.push(nameOf(href));
    contents.append(href ? make("a", { textContent, href: `#${nameOf(href)}` }) : make("p", { textContent }));
  }

  const book = make("article", { className: "bd-article" });
  book.append(cover, contents, ...(await Promise.all(names.map(chapter))));
  MathJax.typesetClear();
  document.body.replaceChildren(make("div", { className: "bd-content pdf" }));
  document.body.firstChild.append(book);
  document.title = title;
  await MathJax.typesetPromise();
  await Promise.all([...document.images].map((image) => image.decode()));
  await document.fonts.ready;

  // Paper cannot scroll, so what is wider than the text is shrunk to fit.
  for (const box of book.querySelectorAll("mjx-container[display], .scroll")) {
    const ratio = box.clientWidth / box.scrollWidth;
    if (ratio < 1) box.firstElementChild.style.zoom = 0.98 * ratio;
  }
}
