// The editor that takes a listing's place: CodeMirror, in the listing's own colours.

import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import { bracketMatching, HighlightStyle, indentOnInput } from "@codemirror/language";
import { indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

// Pygments' classes, which the theme colours for light and for dark.
const COLOURS = HighlightStyle.define([
  { tag: tags.keyword, class: "k" },
  { tag: [tags.bool, tags.null], class: "kc" },
  { tag: tags.operator, class: "o" },
  { tag: tags.comment, class: "c1" },
  { tag: tags.string, class: "s2" },
  { tag: tags.number, class: "mi" },
  { tag: tags.function(tags.definition(tags.variableName)), class: "nf" },
  { tag: tags.definition(tags.className), class: "nc" },
]);

const FAULT = Decoration.line({ class: "live-fault" });
const markLine = StateEffect.define();

// The line that a result points at, until the code changes.
const marked = StateField.define({
  create: () => Decoration.none,
  update(marks, { docChanged, effects, newDoc }) {
    const effect = effects.find((one) => one.is(markLine));
    if (!effect) return docChanged ? Decoration.none : marks;
    const exists = effect.value >= 1 && effect.value <= newDoc.lines;
    return Decoration.set(exists ? FAULT.range(newDoc.line(effect.value).from) : []);
  },
  provide: (field) => EditorView.decorations.from(field),
});

export function createEditor({ parent, code, label, hint, deleted, onChange, onRun }) {
  const run = () => (onRun(), true);
  const view = new EditorView({
    parent,
    doc: code,
    extensions: [
      // CodeMirror lets Tab leave the editor after Escape.
      keymap.of([
        ...["Shift-Enter", "Ctrl-Enter", "Mod-Enter"].map((key) => ({ key, run })),
        indentWithTab,
        ...defaultKeymap,
        ...historyKeymap,
      ]),
      history(),
      lineNumbers(),
      matchMedia("(pointer: coarse)").matches ? EditorView.lineWrapping : [], // its type is larger
      pythonLanguage,
      indentUnit.of("    "),
      indentOnInput(),
      bracketMatching(),
      syntaxHighlighting(COLOURS),
      marked,
      EditorState.phrases.of({ "Selection deleted": deleted }),
      EditorView.contentAttributes.of({ "aria-label": label, "aria-description": hint }),
      EditorView.updateListener.of(
        (update) => update.docChanged && onChange(`${update.state.doc}`),
      ),
    ],
  });
  // The theme takes keys such as "/" for its own, wherever they are typed but in a form's field.
  parent.addEventListener("keydown", (event) => event.stopPropagation());
  return {
    replace: (insert) => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } }),
    mark: (number) => view.dispatch({ effects: markLine.of(number) }),
    focus(at = 0) {
      const anchor = Math.min(at, view.state.doc.length);
      view.dispatch({ selection: { anchor }, scrollIntoView: at > 0 });
      view.focus();
    },
  };
}
