// A cell's one status: how its run is getting on, and the items that the run sent.

import { fillWithFormula } from "./formula.js";
import { link, make, note, notebookLink, PLAIN, say, SITE, WORDS } from "./page.js";

const SECTION = /^book\/(en|zh)\/[\w-]+\.html#[\w-]+$/;

export class Result {
  element = make("div", `live-result ${PLAIN}`);
  #items = make("div", "live-items");
  #stale = note(WORDS.stale);
  #progress = make("div", "live-progress");
  #formulas = [];
  #notebook;
  /** The lines of the code that the items point at. */
  lines = [];

  constructor(notebook) {
    this.#notebook = notebook;
    this.element.setAttribute("role", "status");
    this.element.append(this.#items, this.#progress);
  }

  get isEmpty() {
    return !this.#items.firstChild;
  }

  clear() {
    this.#items.replaceChildren();
    this.lines = [];
    this.setStale(false);
  }

  setStale(stale) {
    stale &&= !this.isEmpty;
    if (stale === this.#stale.isConnected) return;
    this.element.classList.toggle("is-stale", stale);
    if (stale) this.element.prepend(this.#stale);
    else this.#stale.remove();
  }

  /** The line under the items, or none. `part` of a download, from 0 to 1, draws a bar. */
  tell(words, part) {
    if (!words) return this.#progress.replaceChildren();
    // The same words are left alone, or a screen reader would say them again.
    if (this.#progress.textContent !== words) this.#progress.replaceChildren(note(words));
    if (part === undefined) return;
    const bar = this.#progress.querySelector("progress") ?? make("progress");
    Object.assign(bar, { value: part, ariaLabel: words });
    if (!bar.isConnected) this.#progress.append(bar);
  }

  add(item) {
    const last = this.#items.lastChild;
    if (item.type === "printed" && last?.matches(".live-printed")) last.append(item.text);
    else this.#items.append(this.#draw(item));
  }

  /** Settles when the formulas so far are typeset. */
  typeset() {
    return Promise.all(this.#formulas.splice(0));
  }

  #formula(element, tex, display) {
    this.#formulas.push(fillWithFormula(element, tex, display));
    return element;
  }

  #parts(parts) {
    return parts.map(([kind, text]) => {
      if (kind === "tex") return this.#formula(make("span"), text, false);
      return kind === "code" || kind === "strong" ? make(kind, "", text) : text;
    });
  }

  #table({ head, rows }) {
    const row = (tag, cells) =>
      make("tr", "", ...cells.map((cell) => make(tag, "", ...this.#parts(cell))));
    const top = row("th", head);
    if (head.length === 1) top.firstChild.colSpan = rows[0]?.length ?? 1;
    const body = make("tbody", "", ...rows.map((cells) => row("td", cells)));
    return make("div", "scroll", make("table", "numbers", make("thead", "", top), body));
  }

  #card({ tone, badge, parts }, inner) {
    const heading = make("p", "", make("b", "live-badge", badge), " ", ...this.#parts(parts));
    const card = make("div", "live-card", heading, ...inner);
    card.dataset.tone = tone;
    return card;
  }

  #draw(item) {
    const inner = (item.items ?? []).map((one) => this.#draw(one));
    switch (item.type) {
      case "tex":
        return this.#formula(make("div", "live-formula"), item.tex, true);
      case "sentence": {
        const sentence = make("p", "", ...this.#parts(item.parts));
        const { path, text } = item.link ?? {};
        if (SECTION.test(path)) sentence.append(" ", link(new URL(path, SITE), text));
        return sentence;
      }
      case "table":
        return this.#table(item);
      case "card":
        return this.#card(item, inner);
      case "place":
        this.lines.push(item.number);
        return make("p", "live-place", say("line", item), " ", make("code", "", item.text));
      case "beside":
        return make("div", "live-beside", ...inner);
      case "fold":
        return make("details", "live-fold", make("summary", "", item.text), ...inner);
      case "offer":
        return make("p", "", notebookLink(this.#notebook));
      case "note":
        return note(item.text);
      default:
        return make("pre", item.type === "printed" ? "live-printed" : "", item.text);
    }
  }
}
