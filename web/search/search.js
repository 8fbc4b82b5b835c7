// The search page: its field, its address and its list of hits.
import { excerpt, marked } from "./excerpt.js";
import { finder } from "./ranking.js";

const SHOWN = 10; // at first, and with each "Show more"
const PAUSE = 150; // ms after a key; a browser refuses too many changes of address

const field = document.querySelector(".bd-search-container input");
const [status, list, more] = ["status", "hits", "more"].map((name) =>
  document.getElementById(`search-${name}`),
);
const find = finder(BOOK_TEXT);
let found, pending;

function element(tag, children, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const withMarks = (parts) =>
  parts.map(({ text, marked }) => (marked ? element("mark", [text]) : text));

/** The link tells `_static/mark.js` which words to mark. */
function hit(section) {
  const heading = marked(section.heading, found);
  const questions = BOOK_TEXT.questions.filter(
    (one) => BOOK_TEXT.sections[one.section] === section,
  );
  const passage = marked(excerpt(section, questions, found), found);
  const words = [...passage, ...heading].filter((part) => part.marked).map(({ text }) => text);
  const marks = new URLSearchParams(
    [...new Set(words.length ? words : [""])].map((word) => ["mark", word]),
  );
  const href = `${section.page}.html?${marks}#${section.anchor}`;
  const number = section.number && `${section.number} `;
  const path = [section.kind === "opening" ? "" : section.chapter, section.parent];
  return element("li", [
    element("h2", [element("a", [number, ...withMarks(heading)], { href })]),
    element("p", [path.filter(Boolean).join(" › ")], { className: "search-path" }),
    element("p", withMarks(passage), { className: "search-excerpt" }),
  ]);
}

/** In the next frame, as a quick typist's hits may be gone by then. */
async function typeset(hits) {
  await new Promise(requestAnimationFrame);
  await MathJax.typesetPromise(hits.filter((one) => one.isConnected));
}

function showUpTo(count) {
  const added = found.hits.slice(list.children.length, count).map(hit);
  list.append(...added);
  more.hidden = count >= found.hits.length;
  history.replaceState({ count }, ""); // for Back
  MathJax.startup.promise = MathJax.startup.promise.then(() => typeset(added));
  return added;
}

const filled = (words, values) => words.replace(/\{(\w+)\}/g, (_, name) => values[name]);

function show(count = SHOWN) {
  found = find(field.value);
  const said = [
    ...found.changes.map(([typed, read]) => filled(status.dataset.read, { typed, read })),
    filled(status.dataset.found, { count: found.hits.length }),
  ];
  const none = field.value.trim() && status.dataset.none;
  status.textContent = found.hits.length ? said.join(" ") : none;
  list.replaceChildren();
  showUpTo(count);
}

function update() {
  clearTimeout(pending);
  const query = field.value ? `?${new URLSearchParams({ q: field.value })}` : location.pathname;
  history.replaceState(null, "", query);
  show();
}

field.addEventListener("input", (event) => {
  clearTimeout(pending);
  if (!event.isComposing) pending = setTimeout(update, PAUSE); // not for half-typed pinyin
});
field.addEventListener("compositionend", update);
field.form.addEventListener("submit", (event) => {
  event.preventDefault();
  update();
  list.querySelector("a")?.focus({ preventScroll: true }); // which puts a phone's keyboard away
});
more.addEventListener("click", () =>
  showUpTo(list.children.length + SHOWN)[0]
    .querySelector("a")
    .focus(),
);

field.value = (new URLSearchParams(location.search).get("q") ?? "").slice(0, field.maxLength);
if (!field.value) field.focus();
show(history.state?.count);
