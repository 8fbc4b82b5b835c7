// The few sentences of a section that show best why it was found, with the query's words marked.
import { FORMULA, HAN } from "./pieces.js";
import { isManner, WORD } from "./terms.js";

const LENGTH = 230; // in Latin letters; a Chinese character counts as two
const SENTENCE = new RegExp(
  String.raw`(?:${FORMULA.source}|.)+?(?:[.?!][”)]?(?= [^a-z\d(])|[。？！][”）]?|$)`,
  "gsu",
);
const ENDED = /([.?!。？！][”)）]?|\\\),?)$/;
const MARKED = 0.3; // the least worth that is marked, as a share of the greatest

const length = (text) =>
  [...text.replace(FORMULA, "xxxx")].reduce((sum, one) => sum + (HAN.test(one) ? 2 : 1), 0);

/** The terms of a text that are worth a mark. */
function matches(text, { read, sought }) {
  const least = MARKED * Math.max(...sought.values());
  return read(text).filter(
    ({ term, weight }) => sought.get(term) >= least && weight >= WORD && !isManner(term),
  );
}

/** A text in parts `{ text, marked }`. Terms that touch or overlap share one mark. */
export function marked(text, found) {
  const inMark = new Uint8Array(text.length);
  for (const { start, end } of matches(text, found)) inMark.fill(1, start, end);
  const parts = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = inMark.indexOf(1 - inMark[start], start) >>> 0;
    parts.push({ text: text.slice(start, end), marked: Boolean(inMark[start]) });
  }
  return parts;
}

/** What the sought terms of a text tell, each counted once. */
const worthOf = (text, found) =>
  [...new Set(matches(text, found).map(({ term }) => term))].reduce(
    (sum, term) => sum + found.sought.get(term),
    0,
  );

/** A passage; or, if that has none of the query's words, a question that leads here and has. */
export function excerpt({ prose }, questions, found) {
  const asked = questions.map(({ names, text }) => `${names[0]} ${text}`);
  asked.sort((a, b) => worthOf(b, found) - worthOf(a, found));
  const own = passage(prose, found);
  return [own, ...asked].find((text) => worthOf(text, found)) ?? own;
}

/** Whole sentences, so that none leads up to a displayed formula which is not shown. */
function passage(prose, found) {
  const passages = prose.flatMap((paragraph) => {
    const sentences = paragraph.match(SENTENCE);
    return sentences.map((text, at) => {
      const whole = ENDED.test(text) && !/^[a-z]+ /.test(text);
      for (const next of sentences.slice(at + 1)) {
        if (!ENDED.test(next) || length(text + next) > LENGTH) break;
        text += next;
      }
      const worth = 0.01 + worthOf(sentences[at], found);
      const fullness = Math.min(1, 0.5 + length(text) / LENGTH);
      return { text: text.trim(), score: worth * fullness * (whole ? 1 : 0.3) };
    });
  });
  // Of two that are nearly as good, the earlier is likelier to introduce the thing.
  const best = Math.max(...passages.map(({ score }) => score));
  return passages.find(({ score }) => score >= 0.8 * best)?.text ?? "";
}
