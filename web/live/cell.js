// One live cell: its controls, the reader's edit, and its runs.

import { FOLDER, LANGUAGE, make, note, notebookLink, PLAIN, say, WORDS } from "./page.js";
import { LIMIT, runInPython } from "./python.js";
import { Result } from "./result.js";

let editorModule;
let failures = 0;

function loadEditor() {
  // A browser remembers that an import failed, so another try needs another address.
  editorModule ??= import(new URL(`editor.js${failures ? `?${failures}` : ""}`, FOLDER)).catch(
    () => {
      editorModule = undefined;
      failures++;
    },
  );
  return editorModule;
}

/** What `use` makes of the browser's storage, or undefined if that is forbidden or full. */
function withStorage(use) {
  try {
    return use(localStorage) ?? null;
  } catch {
    return undefined;
  }
}

function button(name, onclick) {
  return Object.assign(make("button", `live-${name}`, WORDS[name]), { type: "button", onclick });
}

/** How many characters of `listing` come before the caret that a click put into it. */
function caretIn(listing) {
  const { anchorNode, anchorOffset } = getSelection();
  if (!listing.contains(anchorNode)) return 0;
  const before = new Range();
  before.setStart(listing, 0);
  before.setEnd(anchorNode, anchorOffset);
  return `${before}`.length;
}

export class Cell {
  #element;
  #data;
  #listing;
  #result;
  #editor;
  #code;
  #ranCode; // what the result is of
  #undone; // the edit that Reset took away
  #running; // its AbortController
  #edited = make("span", "live-edited", WORDS.edited);
  #unsaved = Object.assign(note(WORDS.unsaved), { hidden: true });
  #buttons = {
    run: button("run", () => this.#run()),
    stop: button("stop", () => this.#running.abort()),
    edit: button("edit", () => this.#edit(0)),
    reset: button("reset", () => this.#reset()),
  };

  constructor(element, listing) {
    this.#element = element;
    this.#listing = listing;
    this.#data = JSON.parse(element.dataset.live);
    this.#result = new Result(this.#data.notebook);
    this.#code = withStorage((storage) => storage.getItem(this.#data.key)) ?? this.#data.code;
    this.#build();
    this.#refresh();
    if (this.#isEdited) this.#restore();
  }

  get #isEdited() {
    return this.#code !== this.#data.code;
  }

  #build() {
    const { prelude, partial, notebook } = this.#data;
    const keys = make("span", "live-keys", WORDS.keys);
    const { run, stop, edit, reset } = this.#buttons;
    const bar = make("div", "live-bar", run, stop, edit, keys, this.#edited, reset);
    const box = make("div", "live-box");
    this.#listing.replaceWith(box);
    box.append(this.#listing, bar);
    if (prelude.trim()) {
      const summary = make("summary", "", WORDS.prelude);
      box.prepend(make("details", `live-prelude ${PLAIN}`, summary, make("pre", "", prelude)));
    }
    const left = partial ? [note(WORDS.partial, " ", notebookLink(notebook))] : [];
    box.after(this.#unsaved, ...left, this.#result.element);
    const text = this.#listing.querySelector("pre");
    text.addEventListener("click", () => getSelection().isCollapsed && this.#edit(caretIn(text)));
  }

  #refresh() {
    const { run, stop, edit, reset } = this.#buttons;
    const hadFocus = [stop, reset].find((one) => one === document.activeElement);
    const canUndo = this.#undone !== undefined;
    run.ariaDisabled = Boolean(this.#running); // `disabled` would drop the keyboard's focus
    stop.hidden = !this.#running;
    edit.hidden = Boolean(this.#editor);
    reset.hidden = !(this.#editor || this.#isEdited || canUndo || this.#ranCode !== undefined);
    reset.textContent = canUndo ? WORDS.undo : WORDS.reset;
    if (hadFocus?.hidden) run.focus({ preventScroll: true });
    this.#edited.hidden = !this.#isEdited;
    this.#element.classList.toggle("is-running", Boolean(this.#running));
    this.#element.classList.toggle("is-edited", this.#isEdited);
    // The book's output does not come back between one result and the next.
    if (!this.#result.isEmpty) this.#element.classList.add("has-result");
    else if (!this.#running) this.#element.classList.remove("has-result");
    this.#result.setStale(this.#code !== this.#ranCode);
  }

  #restore() {
    this.#showInListing(this.#code);
    for (let fold = this.#element; (fold = fold.parentElement.closest("details"));) {
      fold.open = true;
    }
    this.#edit();
  }

  #showInListing(code) {
    const text = this.#listing.querySelector("pre");
    Object.assign(text, { textContent: code, className: PLAIN });
  }

  /** Puts the editor in the listing's place, and if `at` is given, the caret there. */
  async #edit(at) {
    const timer = setTimeout(() => this.#result.tell(WORDS.loading_editor), 1000);
    const module = await loadEditor();
    clearTimeout(timer);
    if (!module) return this.#result.tell(WORDS.no_editor);
    if (!this.#editor) {
      const parent = make("div", `live-editor highlight ${PLAIN}`);
      this.#listing.replaceWith(parent);
      this.#editor = module.createEditor({
        parent,
        code: this.#code,
        label: WORDS.editor,
        deleted: WORDS.deleted,
        hint: WORDS.keys,
        onChange: (code) => this.#change(code),
        onRun: () => this.#run(),
      });
      if (!this.#running) this.#result.tell();
      this.#markLine();
      this.#refresh();
    }
    if (at !== undefined) this.#editor.focus(at);
  }

  #change(code) {
    const { key } = this.#data;
    this.#code = code;
    this.#undone = undefined;
    const save = (storage) =>
      this.#isEdited ? storage.setItem(key, code) : storage.removeItem(key);
    this.#unsaved.hidden = withStorage(save) !== undefined || !this.#isEdited;
    if (!this.#running) this.#result.tell();
    this.#refresh();
  }

  #reset() {
    const edit = this.#isEdited ? this.#code : undefined;
    const code = this.#undone ?? this.#data.code;
    this.#running?.abort();
    this.#running = this.#ranCode = undefined;
    this.#result.clear();
    if (this.#editor) this.#editor.replace(code);
    else if (code !== this.#code) this.#showInListing(code);
    this.#change(code);
    this.#undone = edit;
    if (edit !== undefined) this.#result.tell(WORDS.was_reset);
    this.#refresh();
  }

  #markLine() {
    this.#editor?.mark(this.#code === this.#ranCode ? this.#result.lines[0] : undefined);
  }

  #hear({ type, item, loaded, total }) {
    if (type === "item") {
      this.#result.add(item);
      this.#refresh();
    } else if (type === "download") {
      this.#result.tell(say("downloading", { size: (total / 1e6).toFixed(1) }), loaded / total);
    } else {
      if (type === "running") this.#result.clear(); // a run starts again once it has NumPy
      this.#result.tell(say(type, { seconds: LIMIT }));
    }
  }

  async #run() {
    if (this.#running) return;
    const running = (this.#running = new AbortController());
    const { style, offsetHeight } = this.#result.element;
    style.minHeight = `${offsetHeight}px`; // or the page would jump twice
    this.#ranCode = this.#code;
    this.#result.clear();
    this.#markLine();
    this.#refresh();
    const { prelude } = this.#data;
    const request = { code: this.#code, prelude, language: LANGUAGE, words: WORDS };
    const ending = await runInPython(request, (message) => this.#hear(message), running.signal);
    await this.#result.typeset();
    style.minHeight = "";
    if (this.#running !== running) return; // it was reset
    this.#running = undefined;
    this.#result.tell(ending !== "done" && say(ending, { seconds: LIMIT }));
    this.#markLine();
    this.#refresh();
  }
}
