// What a live cell's scripts share: where they are, the page's words, and a way to make elements.

export const FOLDER = new URL(".", document.currentScript.src);
export const SITE = new URL("../../../", FOLDER);
export const LANGUAGE = document.documentElement.lang.split("-")[0];
export const WORDS = JSON.parse(document.getElementById("live-words").textContent);

// The page's MathJax must not look for formulas in the reader's text.
export const PLAIN = "mathjax_ignore tex2jax_ignore";

export const say = (key, values) => WORDS[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);

/** An element. A child that is a string becomes text, never markup. */
export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), className && { className });
  element.append(...children);
  return element;
}

export function link(href, text) {
  return Object.assign(make("a", "", text), { href });
}

/** A quiet line of the page's own words, with each `…` as code. */
export function note(words, ...more) {
  const pieces = words.split("`").map((piece, at) => (at % 2 ? make("code", "", piece) : piece));
  return make("p", "live-note", ...pieces, ...more);
}

export function notebookLink(href) {
  return Object.assign(link(href, WORDS.notebook), { download: "" });
}
