// A query's words that the book does not have, read as the nearest that it has.
import SearchableMap from "minisearch/SearchableMap";

import { HAN, pieces, segmenter, stem } from "./pieces.js";
import { isAsking } from "./terms.js";

const LONGEST_NAME = 7; // characters
const NAME_COUNTS = 20; // as so many uses of a word

const letters = (word) => [...word].sort().join("");
const joined = (name) => pieces(name).reduce((all, { word }) => all + word, "");

/** Gives a function from a query to its mended text and the changes, as `[typed, read]`. */
export function speller(texts, names) {
  const counts = new SearchableMap();
  for (const text of texts)
    for (const word of text.toLowerCase().match(/[a-z]+/g) ?? [])
      counts.update(word, (count = 0) => count + 1);
  const chinese = new SearchableMap();
  const known = new Set(Array.from(counts.keys(), (word) => stem(word)));
  const runTogether = new Map();
  for (const name of names) {
    if (HAN.test(name)) chinese.set(name, 1);
    else runTogether.set(joined(name), name.toLowerCase());
  }
  for (const word of runTogether.keys()) counts.update(word, (count = 0) => count + NAME_COUNTS);
  const technical = new Set(names.flatMap(pieces).map(({ form }) => form));
  const oneWordNames = new Set(names.map((name) => name.toLowerCase()));
  const whole = texts.join(" ");
  const likeliest = (options) => options.sort((a, b) => a.cost - b.cost || b.count - a.count)[0];

  /** One slip in a short word, or two in a long one. Two letters swapped are one slip. */
  const slips = (word) =>
    [...counts.fuzzyGet(word, word.length > 3 ? 2 : 0)]
      .map(([read, [count, cost]]) => ({
        read,
        count,
        cost: cost && letters(read) === letters(word) ? 0.9 : cost + (read[0] !== word[0]) / 2,
      }))
      .filter(({ cost }) => cost <= (word.length > 6 ? 2 : word.length > 4 ? 1.5 : 1));

  const endings = (word) =>
    [...counts.atPrefix(word)].map(([read, count]) => ({ read, count, cost: 1 }));

  /** Words run together, cut into as few as will do. One must be in a name: overview is no view. */
  function cuts(word) {
    const best = [[]];
    for (let end = 2; end <= word.length; end++)
      for (let start = 0; start < end - 1; start++) {
        const part = word.slice(start, end);
        const fits = part.length > 3 ? counts.has(part) : counts.get(part) > 5;
        if (fits && best[start] && !(best[end]?.length <= best[start].length + 1))
          best[end] = [...best[start], part];
      }
    const parts = best[word.length];
    if (!parts?.some((part) => technical.has(stem(part)) && !isAsking(part))) return [];
    return [{ read: parts.join(" "), count: 0, cost: 1 + parts.length / 10 }];
  }

  function english(word) {
    if (word.length < 3 || known.has(stem(word)) || isAsking(word)) return word;
    const { read = word } = likeliest([...slips(word), ...endings(word), ...cuts(word)]) ?? {};
    return known.has(stem(read)) ? read : (runTogether.get(read) ?? read);
  }

  /** A word typed in two: "d k", "RMS norm", "em bedding". The second half is looked ahead to. */
  function rejoin(apart, first, second) {
    if (first.length === 1 && whole.includes(`${first}_${second}`)) return `${first}_`;
    const isWord = (word) => known.has(stem(word)) || isAsking(word);
    const named = oneWordNames.has(first + second);
    return named || (counts.has(first + second) && !(isWord(first) && isWord(second)))
      ? first
      : apart;
  }

  const times = (text) => whole.split(text).length - 1;

  /** A name with one wrong character, which makes no word with those beside it. */
  function wrongCharacter(run) {
    const words = [...segmenter.segment(run)].filter(({ segment }) => segment.length > 1);
    const inWord = (at) =>
      words.some(({ index, segment }) => index <= at && at < index + segment.length);
    for (let size = Math.min(run.length, LONGEST_NAME); size >= 2; size--)
      for (let at = 0; at + size <= run.length; at++) {
        const typed = run.slice(at, at + size);
        for (const name of chinese.fuzzyGet(typed, 1).keys()) {
          const wrong = [...typed].findIndex((character, i) => character !== name[i]);
          if (name.length !== size || wrong < 0) continue;
          const pairs = [wrong - 1, wrong].map((i) => run.substring(at + i, at + i + 2));
          if (pairs.some((pair) => pair.length === 2 && whole.includes(pair))) continue;
          // What is left of a short name must say, by itself, which name it is.
          const [left, right] = [name.slice(0, wrong), name.slice(wrong + 1)];
          const telling = 2 * times(name) > Math.min(...[left, right].filter(Boolean).map(times));
          if (size > 3 || (telling && !inWord(at + wrong) && !isAsking(typed[wrong])))
            return [typed, name];
        }
      }
    return [run, run];
  }

  return (query) => {
    const changes = [];
    const mend = (found) => {
      const [typed, read] = HAN.test(found) ? wrongCharacter(found) : [found, english(found)];
      if (typed !== read) changes.push([typed, read]);
      return found.replace(typed, read);
    };
    const text = query
      .normalize("NFKC")
      .toLowerCase()
      .replaceAll("^", "")
      .replace(/(?<![a-z_])([a-z]+)[ -]+(?=([a-z]+))/g, rejoin)
      .replace(/[a-z]+|\p{Script=Han}+/gu, mend);
    return { text, changes };
  };
}
