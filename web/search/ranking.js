// The sections that answer a query, best first.
//
// A section scores for its text (BM25), and for its signpost that is most like the query. Its
// signposts are its heading, and the questions and the glossary's terms that lead to it. They
// put the section that explains a thing above those that only use the word.
import MiniSearch from "minisearch";

import { speller } from "./spelling.js";
import { reader } from "./terms.js";

export const P = { heading: 3, question: 2, chapter: 1, parent: 1, answer:1, k: 2, b: 0.5, post: 1, own: 0.5, qpow:1, second: 0.15, text: 1, wterm: 1, wsub: 0.7, wq: 1, wh: 0.9, page: 0.2, opening: 1.05, exercises: 0.6, reference: 0.6, ctx: 0.5, meaning: 1 };
const WEAKEST = 0.3; // of the best score

/** Each term once, at its greatest weight. */
function weights(terms) {
  const best = new Map();
  for (const { term, weight } of terms) best.set(term, Math.max(weight, best.get(term) ?? 0));
  return best;
}

const total = (values) => [...values].reduce((sum, value) => sum + value, 0);

export function finder({ sections, terms, questions }) {
  const read = reader(terms);
  const leadTo = (entries, at) => entries.filter(({ section }) => section === at);
  const index = new MiniSearch({
    fields: ["text"],
    tokenize: (text) => text.split(" "),
    processTerm: (term) => term,
    searchOptions: { bm25: { k: P.k, b: P.b, d: 0 } },
  });
  /** The terms that a chapter explains and names in its opening. */
  function subjects({ page, heading, prose }) {
    const opening = weights(read([heading, ...prose].join(" ")));
    return terms.filter(({ section }, at) => sections[section]?.page === page && opening.has(`@${at}`));
  }
  const texts = [];
  const signposts = sections.map((section, id) => {
    const [asked, named] = [leadTo(questions, id), leadTo(terms, id)];
    const parts = [
      [P.heading, section.heading],
      [P.chapter, section.chapter],
      [P.parent, section.parent],
      [1, section.code],
      ...section.prose.map((text) => [1, text]),
      ...asked.flatMap(({ names, text }) => [[P.question, names.join(" ")], [P.answer, text]]),
      ...named.map(({ names, text }) => [P.meaning, `${names.join(", ")} ${text}`]),
    ];
    texts.push(...parts.map(([, text]) => text));
    const repeated = parts.map(([times, text]) =>
      `${read(text).map(({ term }) => term).join(" ")} `.repeat(times));
    index.add({ id, text: repeated.join("") });
    const post = (worth) => (text) => ({ worth, terms: weights(read(text)) });
    return [
      post(P.wh)(section.heading),
      ...asked.flatMap(({ names }) => names.map(post(P.wq))),
      ...named.flatMap(({ names }) => names.map(post(P.wterm))),
      ...(section.kind === "opening" ? subjects(section) : []).flatMap(({ names }) => names.map(post(P.wsub))),
    ];
  });
  const spell = speller(texts, terms.flatMap(({ names }) => names));

  const looked = new Map();
  function lookUp(term) {
    if (!looked.has(term)) {
      const hits = index.search(term);
      const rarity = hits.length && Math.log(1 + sections.length / hits.length);
      looked.set(term, { rarity, scores: new Map(hits.map(({ id, score }) => [id, score])) });
    }
    return looked.get(term);
  }
  const worthOf = (terms) => new Map([...terms].map(([t, weight]) => [t, weight * lookUp(t).rarity]));

  /** From 0 to 1: how much of the query a signpost has, and how little else. */
  function likeness(sought, post, id) {
    const own = (post.own ??= worthOf(post.terms));
    const shared = [...sought.keys()].filter((term) => own.has(term));
    if (!shared.length) return 0;
    const share = (of) => total(shared.map((term) => of.get(term))) / total(of.values());
    const inText = [...sought].filter(([t]) => !own.has(t) && lookUp(t).scores.has(id));
    const covered = share(sought) + P.ctx * total(inText.map(([, w]) => w)) / total(sought.values());
    return post.worth * covered ** P.qpow * share(own) ** P.own;
  }

  return (query) => {
    const { text, changes } = spell(query);
    const asked = [...weights(read(text))].filter(([term]) => lookUp(term).rarity);
    const sought = worthOf(asked);
    const scored = sections.map((section, id) => {
      const inText = total(asked.map(([t, weight]) => weight * (lookUp(t).scores.get(id) ?? 0)));
      const [first, second = 0] = signposts[id].map((post) => likeness(sought, post, id)).sort((a, b) => b - a);
      return { section, inText, posted: first + P.second * second };
    });
    const most = Math.max(...scored.map(({ inText }) => inText));
    if (!most) return { hits: [], sought, changes };
    for (const hit of scored)
      hit.score = (P[hit.section.kind] ?? 1) * (P.text * hit.inText / most + P.post * hit.posted);
    const pages = Map.groupBy(scored, ({ section }) => section.page);
    for (const group of pages.values()) {
      const top = group.map(({ score }) => score).sort((a, b) => b - a).slice(0, 3);
      for (const hit of group) hit.score *= 1 + P.page * total(top) / 3;
    }
    scored.sort((a, b) => b.score - a.score);
    const hits = scored.filter(({ score }) => score > WEAKEST * scored[0].score);
    return { hits: hits.map(({ section }) => section), sought, changes, read };
  };
}
