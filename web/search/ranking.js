// The sections that answer a query, best first.
//
// A section scores for its text (BM25), and as much for its signpost that is most like the query.
// Its signposts are its heading, and the questions and the glossary's terms that lead to it. They
// put the section that explains a thing above those that only use the word.
import MiniSearch from "minisearch";

import { speller } from "./spelling.js";
import { isManner, reader, WORD } from "./terms.js";

/** How many times each part of a section counts in its text; the others count once. */
const TIMES = { heading: 3, question: 2 };
/** What a signpost is worth. A subject is a term of the chapter that its opening names. */
const WORTH = { question: 1, heading: 0.9, term: 0.85, subject: 0.7 };
const KIND = { opening: 1.1, section: 1, exercises: 0.6, reference: 0.6 };
/** In so small a book many an everyday word is rare, so only a term of the glossary tells more. */
const RAREST = 4;
const WEAKEST = 0.15; // the least score that is listed, as a share of the best

const NUMBER = /^\s*(?:chapter|section|§|第)?\s*(\d+(?:\.\d+)?)\s*[.章节]?\s*$/;

const bare = (text) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\d]/gu, "");
const total = (values) => [...values].reduce((sum, value) => sum + value, 0);

/** Each term once, at its greatest weight. */
function weights(terms) {
  const best = new Map();
  for (const { term, weight } of terms) best.set(term, Math.max(weight, best.get(term) ?? 0));
  return best;
}

/** How much of the query a signpost has, and how little else; with more for being just the query. */
function likeness(sought, post) {
  const shared = [...sought.keys()].filter((term) => post.has(term));
  if (shared.every(isManner)) return 0;
  const share = (of) => total(shared.map((term) => of.get(term))) / total(of.values());
  const like = share(sought) * share(post) ** 0.4;
  return like + 0.6 * like ** 8;
}

export function finder({ sections, terms, questions }) {
  const read = reader(terms);
  const leadTo = (entries, id) => entries.filter(({ section }) => section === id);
  const wordings = (entries) => entries.flatMap(({ names }) => names);

  const texts = sections.map(({ heading, chapter, parent, prose, code }, id) => {
    const [asked, named] = [leadTo(questions, id), leadTo(terms, id)];
    const once = [chapter, parent, code, ...prose, ...wordings(named)];
    return [
      ...Array(TIMES.heading).fill(heading),
      ...Array(TIMES.question).fill(wordings(asked)).flat(),
      ...once,
      ...[...asked, ...named].map(({ text }) => text),
    ];
  });
  const index = new MiniSearch({
    fields: ["text"],
    extractField: (id, field) => (field === "id" ? id : texts[id].join("\n")),
    tokenize: (text) => read(text).map(({ term }) => term),
    searchOptions: { tokenize: (term) => [term], bm25: { k: 2, b: 0.5, d: 0 } },
  });
  index.addAll([...sections.keys()]);
  const spell = speller(texts.flat(), wordings(terms));

  const looked = new Map();
  function lookUp(term) {
    if (!looked.has(term)) {
      const hits = index.search(term);
      const rarity = Math.log(1 + sections.length / hits.length);
      const telling = hits.length && Math.min(rarity, term[0] === "@" ? Infinity : RAREST);
      looked.set(term, {
        telling,
        scores: new Map(hits.map(({ id, score }) => [id, score / rarity])),
      });
    }
    return looked.get(term);
  }
  /** A text's terms, each with how much it tells. */
  const worths = (text) =>
    new Map(
      [...weights(read(text))].map(([term, weight]) => [term, weight * lookUp(term).telling]),
    );

  function subjects({ kind, page, heading, prose }) {
    const named = weights(kind === "opening" ? read([heading, ...prose].join("\n")) : []);
    return terms.filter(
      ({ section }, at) => sections[section]?.page === page && named.has(`@${at}`),
    );
  }
  const signposts = sections.map((section, id) =>
    Object.entries({
      heading: [section.heading],
      question: wordings(leadTo(questions, id)),
      term: wordings(leadTo(terms, id)),
      subject: wordings(subjects(section)),
    }).flatMap(([kind, texts]) => texts.map((text) => [WORTH[kind], worths(text)])),
  );

  /** These put their section first, even if all are stop words, as in "What does 'it' mean?". */
  const titles = sections.map(({ kind, number, heading }) =>
    [number && number + heading, kind === "opening" && heading].filter(Boolean).map(bare),
  );

  return (query) => {
    const { text, changes } = spell(query);
    const sought = worths(text);
    const inText = sections.map((_, id) =>
      total([...sought].map(([term, worth]) => worth * (lookUp(term).scores.get(id) ?? 0))),
    );
    // A character or two in common is chance.
    const says = ({ term, weight }) => weight >= WORD && lookUp(term).telling;
    const most = read(text).some(says) ? Math.max(...inText) : 0;
    const [number, typed] = [`${text.match(NUMBER)?.[1]}.`, bare(query)];
    const scored = sections.map((section, id) => {
      const posted = Math.max(
        ...signposts[id].map(([worth, post]) => worth * likeness(sought, post)),
      );
      const score = most && KIND[section.kind] * (inText[id] / most + posted);
      const isTitle = titles[id].includes(typed) || (!most && typed === bare(section.heading));
      return { section, score, named: isTitle || section.number === number };
    });
    const least = WEAKEST * Math.max(...scored.map(({ score }) => score));
    const hits = scored.filter(({ score, named }) => named || score > least);
    hits.sort((a, b) => b.named - a.named || b.score - a.score);
    return { hits: hits.map(({ section }) => section), sought, changes, read };
  };
}
