// The weights between one token and all the others, as ribbons from queries to keys.

import { cross, linkHorizontal, sum } from "d3";
import { fixed, say } from "../page.js";
import { Card } from "./Card.jsx";
import { TokenButton } from "./Rows.jsx";

const FAINT_FROM = 0.15; // the other tokens' ribbons are drawn from this weight on
const curve = linkHorizontal();

function Direction({ side, change }) {
  const word = side.tokens[side.word];
  return (
    <div class="x-direction">
      {[false, true].map((incoming) => (
        <button
          aria-pressed={incoming === side.incoming}
          onClick={() => change({ incoming, other: null, other2: null })}
        >
          {say(incoming ? "incoming" : "outgoing", { word })}
        </button>
      ))}
    </div>
  );
}

export function Ribbons({ side, change }) {
  const { shown, n, weights, word, other, incoming, between, pick } = side;
  const ribbon = (from, to, kind) => (
    <path
      class={kind}
      d={curve({ source: [0, from + 0.5], target: [1, to + 0.5] })}
      style={{ "--weight": weights[shown[from] * n + shown[to]].toFixed(3) }}
    />
  );
  const places = [...shown.keys()];
  const own = shown.indexOf(word);
  const chosen = (
    <div class="x-labels">
      {shown.map((i) => (
        <TokenButton side={side} index={i} />
      ))}
    </div>
  );
  const others = (
    <div class="x-labels x-weighed">
      {shown.map((i) => (
        <button
          class="x-token"
          lang="en"
          aria-pressed={i === other}
          style={{ "--weight": between(word, i) }}
          onClick={() => pick(word, i)}
        >
          <span>{side.tokens[i]}</span> <span class="x-number">{fixed(between(word, i))}</span>
        </button>
      ))}
    </div>
  );
  const total = sum(shown, (i) => between(word, i));
  const note = incoming ? "incoming_total" : shown.length < n ? "hidden_share" : "row_total";
  return (
    <Card title={<Direction side={side} change={change} />}>
      <div class={`x-ribbons ${incoming ? "x-incoming" : ""}`} style={{ "--rows": shown.length }}>
        {incoming ? others : chosen}
        <svg viewBox={`0 0 1 ${shown.length}`} preserveAspectRatio="none" aria-hidden="true">
          <g>
            {cross(places, places)
              .filter(([from, to]) => weights[shown[from] * n + shown[to]] >= FAINT_FROM)
              .map(([from, to]) => ribbon(from, to, "x-faint"))}
          </g>
          {places.map((at) => (incoming ? ribbon(at, own, "x-own") : ribbon(own, at, "x-own")))}
        </svg>
        {incoming ? chosen : others}
      </div>
      <p class="x-hint">{say(note, { total: fixed(total), rest: fixed(1 - total) })}</p>
    </Card>
  );
}
