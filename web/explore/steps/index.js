// The steps, in order. Each one's title, formula and link are in the page, under its name.

import { Heads, Mix, Projections, Scores, Weights } from "./attention.jsx";
import { add1, add2, FeedForward, norm1, norm2 } from "./block.jsx";
import { Embeddings, Positions, Tokens } from "./input.jsx";
import { manifest } from "../page.js";
import { Output, Similarity } from "./output.jsx";

// `needs` are the settings that a step shows. `onward(state)` is what changes on a walk into it.
const step = (View, ...needs) => ({ View, needs });
const { dK } = manifest;

export const STEPS = {
  tokens: step(Tokens),
  embeddings: step(Embeddings),
  positions: step(Positions),
  qkv: { ...step(Projections, "layer", "head"), onward: () => ({ layer: 0 }) },
  scores: step(Scores, "layer", "head"),
  weights: step(Weights, "layer", "head"),
  mix: step(Mix, "layer", "head"),
  heads: {
    ...step(Heads, "layer", "head"),
    onward: ({ head, column }) => ({ column: head * dK + (column % dK) }),
  },
  add1: step(add1, "layer"),
  norm1: step(norm1, "layer"),
  "feed-forward": step(FeedForward, "layer"),
  add2: step(add2, "layer"),
  norm2: step(norm2, "layer"),
  output: { ...step(Output), Both: Similarity },
};
