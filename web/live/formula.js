// Typesets the reader's TeX, with a parser of its own that knows only how to write mathematics.

import { make } from "./page.js";

// These packages cannot load others or define macros. What is left that makes an attribute, an id
// or a link is refused by name, as without macros a name cannot be disguised.
const PACKAGES = ["base", "ams"];
const REFUSED = /\\(mmlToken|label|ref|eqref|tag|DeclareMathOperator)(?![a-zA-Z])/;

async function typeset(tex, display) {
  if (REFUSED.test(tex)) throw new Error("not mathematics");
  await MathJax.startup.promise;
  const bold = tex.includes("\\boldsymbol") ? ["boldsymbol"] : [];
  if (bold.length) await MathJax.loader.load("[tex]/boldsymbol");
  const parser = new MathJax._.input.tex_ts.TeX({
    packages: [...PACKAGES, ...bold],
    maxBuffer: 20_000,
    formatError(_, error) {
      throw error;
    },
  });
  const options = { InputJax: parser, OutputJax: MathJax.startup.output };
  const own = MathJax._.mathjax.mathjax.document(document, options);
  const formula = own.convert(tex, { display });
  MathJax.startup.output.styleSheet(own); // adds the rules for characters that are new to the page
  return formula;
}

/** Fills `element` with the formula, or with its source if that cannot be typeset. */
export async function fillWithFormula(element, tex, display) {
  element.append(await typeset(tex, display).catch(() => make("code", "live-tex", tex)));
}
