// One weight, opened up: its dot product, its division and its softmax.

import { max, sum } from "d3";
import { barLimit, dot, multiply, rowOf } from "../numbers.js";
import { fixed, manifest, say, term } from "../page.js";
import { Card, Letter, Sum } from "./Card.jsx";
import { Bars } from "./Vectors.jsx";

const { dK } = manifest;
const SHIFT_FROM = 6; // beyond this score, powers of e are too long or too small to read

export const scoresOf = (side, head) => rowOf(side.layer.scores, side.n ** 2, head);

function vectors(side) {
  return [rowOf(side.ofHead("q"), dK, side.query), rowOf(side.ofHead("k"), dK, side.key)];
}

export function DotProduct({ side }) {
  const [q, k] = vectors(side);
  const products = multiply(q, k);
  const line = (name, values, colour, limit) => (
    <div class="x-vector">
      <span class="x-name">{name}</span>
      <Bars values={values} colour={colour} limit={limit} />
    </div>
  );
  const first = [0, 1].map((i) => `${term(q[i])} × ${term(k[i])}`).join(" + ");
  return (
    <Card title={say("dot_product")} kind="x-stage-of-weight x-dot">
      {line(<Letter is="q" index={side.tokens[side.query]} />, q, "query", barLimit([q, k]))}
      {line(<Letter is="k" index={side.tokens[side.key]} />, k, "key", barLimit([q, k]))}
      {line(say("products"), products, "mixed", barLimit([products]))}
      <Sum work={`${first} + …`} result={fixed(dot(q, k))} />
    </Card>
  );
}

export function Division({ side, state }) {
  const raw = dot(...vectors(side));
  const score = scoresOf(side, state.head)[side.query * side.n + side.key];
  const line = (name, value) => (
    <div class="x-vector">
      <span class="x-name">{name}</span>
      <span class="x-length" style={{ "--share": Math.abs(value / raw) }} />
    </div>
  );
  return (
    <Card title={say("division")} kind="x-stage-of-weight x-division">
      {line(<Letter is="q·k" />, raw)}
      {line(<Letter is="s" />, score)}
      <p class="x-hint">{say(state.scaling ? "divided" : "not_divided", { dK })}</p>
      <Sum work={`${fixed(raw)} ÷ ${state.scaling ? `√${dK}` : 1}`} result={fixed(score)} />
    </Card>
  );
}

export function Softmax({ side, state }) {
  const { n, query, key, tokens } = side;
  const scores = rowOf(scoresOf(side, state.head), n, query);
  const top = max(scores);
  const shift = top > SHIFT_FROM || top < 0 ? top : 0;
  const powers = Array.from(scores, (score) => Math.exp(score - shift));
  const total = sum(powers);
  const exponent = shift ? `${fixed(scores[key])} − ${term(shift)}` : fixed(scores[key]);
  return (
    <Card title={say("softmax")} kind="x-stage-of-weight x-softmax">
      <div class="x-shares" lang="en" aria-hidden="true">
        {powers.map((power, i) => (
          <span class={i === key ? "x-chosen" : ""} style={{ width: `${(100 * power) / total}%` }}>
            {power / total > 0.15 && tokens[i]}
          </span>
        ))}
      </div>
      <p class="x-hint">
        {say("powers", { count: n, total: fixed(total) })}
        {shift !== 0 && say("shifted")}
      </p>
      <Sum
        work={
          <>
            e<sup>{exponent}</sup> ÷ {fixed(total)}
          </>
        }
        result={fixed(side.weights[query * n + key])}
      />
    </Card>
  );
}

export function Opened({ side, what, children }) {
  return (
    <div class="x-opened">
      <h3>{say(what, { query: side.tokens[side.query], key: side.tokens[side.key] })}</h3>
      <div>{children}</div>
    </div>
  );
}
