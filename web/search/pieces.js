// A text cut into pieces: words, Chinese characters and symbols, each with its place in the text.
import { stemmer } from "stemmer";

export const FORMULA = /\\\(.*?\\\)/gsu;
export const HAN = /\p{Script=Han}/u;
const WORD = String.raw`(?:[a-z](?:_|(?=[ₖᵥ])))?[\p{Script=Latin}\d²]+`; // d_k is one word
const PIECE = new RegExp(
  String.raw`${FORMULA.source}|${WORD}|[\p{Script=Han}\p{Script=Greek}√]|##`,
  "gisu",
);
export const segmenter = new Intl.Segmenter("zh", { granularity: "word" });
const stems = new Map();

/** One form for a word's endings and spellings, but encoder is not encoding, nor token tokenise. */
export function stem(word) {
  if (!stems.has(word)) {
    const american = word.replace(/(?<=...)is(?=e|ing|at)/, "iz");
    const kept = american.match(/^.*er(?=s?$)|^tokeniz/);
    stems.set(word, kept?.[0] ?? stemmer(american));
  }
  return stems.get(word);
}

/** What a reader would type for some TeX: `d_\text{ff}` is d_ff, and `n^2` is n2. */
const typed = (tex) =>
  tex
    .slice(2, -2)
    .replaceAll("\\top", "t")
    .replace(/\\(text|mathrm|operatorname)\b|[\^}]/g, "")
    .replace(/_\{+/g, "_");

/** `breaks` is true of a piece that starts a word, which most Chinese characters do not. */
export function pieces(text) {
  const starts =
    HAN.test(text) && new Set(Array.from(segmenter.segment(text), ({ index }) => index));
  return [...text.matchAll(PIECE)].flatMap(({ 0: found, index: start }) => {
    const end = start + found.length;
    if (found.startsWith("\\("))
      return pieces(typed(found)).map((piece) => ({ ...piece, start, end }));
    const word = found.normalize("NFKC").toLowerCase().replace("_", "");
    const han = HAN.test(word);
    return {
      word,
      form: han ? word : stem(word),
      han,
      start,
      end,
      breaks: !han || starts.has(start),
    };
  });
}
