// One sentence as a step sees it: its numbers, the tokens in view, and the two that are chosen.

import { cross, greatest, range } from "d3";
import { rowOf } from "./numbers.js";
import { manifest } from "./page.js";

/** A token to start on: "it", or else the one that gives most to another word in this head. */
export function firstToken({ tokens, weights }, { layer, head }) {
  if (tokens.includes("it")) return tokens.indexOf("it");
  const n = tokens.length;
  const weight = ([i, j]) => (i === j ? 0 : weights[layer][(head * n + i) * n + j]);
  return greatest(cross(range(1, n - 1), range(1, n - 1)), weight)[0];
}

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
  const word = inView(state[wordField]) ?? inView(tokens.indexOf("it")) ?? 1;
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
