// One sentence as a step sees it: its numbers, the tokens in view, and the two that are chosen.

import { greatest, range } from "d3";
import { rowOf } from "./numbers.js";
import { manifest } from "./page.js";

function sideOf(loaded, place, state, change) {
  const { run } = loaded;
  const { tokens } = run;
  const n = tokens.length;
  const [wordField, otherField] = place ? ["word2", "other2"] : ["word", "other"];
  const shown = state.markers ? range(n) : range(1, n - 1);
  const inView = (i) => (shown.includes(i) ? i : undefined);

  const weights = rowOf(run.weights[state.layer], n * n, state.head);
  const incoming = state.incoming && state.step === "weights";
  const pair = (word, other) => (incoming ? [other, word] : [word, other]);
  const between = (word, other) => {
    const [query, key] = pair(word, other);
    return weights[query * n + key];
  };
  const word = inView(state[wordField]) ?? inView(tokens.indexOf("it")) ?? Math.min(2, n - 2);
  const other = inView(state[otherField]) ?? greatest(shown, (i) => between(word, i));
  const [query, key] = pair(word, other);
  const pick = (word, other = null, more = {}) =>
    change({ [wordField]: word, [otherField]: other, ...more });

  return {
    ...loaded,
    ...{ tokens, n, shown, weights, incoming, between, word, other, query, key, pick },
    pickPair: (query, key) => pick(...pair(query, key)),
    /** The chosen head's part of `q`, `k`, `v` or `heads`: (tokens, d_k). */
    ofHead: (name) => rowOf(loaded.layer[name], n * manifest.dK, state.head),
  };
}

export const sidesOf = (loaded, state, change) =>
  loaded.map((one, place) => sideOf(one, place, state, change));
