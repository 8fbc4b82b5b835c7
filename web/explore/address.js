// The explorer's state, as the part of the address after the #, which no server is sent.

import { manifest } from "./page.js";
import { STEPS } from "./steps/index.js";

const text = (value) => value;
const flag = (value) => ({ 0: false, 1: true })[value];
const below = (end) => (value) => (/^\d+$/.test(value) && +value < end ? +value : undefined);
const token = below(manifest.maxTokens);

// Each field's default, and how it is read. A null token is one that the page chooses.
const FIELDS = {
  text: [manifest.ready[0], text],
  compare: [null, text],
  step: ["weights", (value) => (Object.hasOwn(STEPS, value) ? value : undefined)],
  layer: [3, below(manifest.layers)],
  head: [1, below(manifest.heads)],
  word: [null, token],
  other: [null, token],
  word2: [null, token],
  other2: [null, token],
  column: [0, below(manifest.dFF)],
  incoming: [false, flag],
  markers: [true, flag],
  positions: [true, flag],
  scaling: [true, flag],
};

/** The state that `hash` names. A field that it lacks, or that makes no sense, has its default. */
export function readAddress(hash) {
  const given = new URLSearchParams(hash.slice(1));
  const fields = Object.entries(FIELDS).map(([name, [usual, read]]) => [
    name,
    (given.has(name) ? read(given.get(name)) : undefined) ?? usual,
  ]);
  return Object.fromEntries(fields);
}

export function addressOf(state) {
  const fields = Object.entries(FIELDS)
    .filter(([name, [usual]]) => name === "step" || state[name] !== usual)
    .map(([name, [, read]]) => [name, read === flag ? +state[name] : state[name]]);
  return `#${new URLSearchParams(fields)}`;
}

/** Whether `hash` is a state, and not the name of a heading. */
export const isState = (hash) => hash === "" || hash.includes("=");

export const textsOf = ({ text, compare }) => (compare === null ? [text] : [text, compare]);
