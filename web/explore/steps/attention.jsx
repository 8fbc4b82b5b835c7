// Self-attention: from the three projections to the heads, joined.

import { max, range, sum } from "d3";
import { barLimit, rowOf } from "../numbers.js";
import { fixed, manifest, say } from "../page.js";
import { Card, Letter } from "../parts/Card.jsx";
import { Matrix } from "../parts/Matrix.jsx";
import { Division, DotProduct, Opened, scoresOf, Softmax } from "../parts/OneWeight.jsx";
import { picking } from "../parts/picking.js";
import { Pixels } from "../parts/Pixels.jsx";
import { Ribbons } from "../parts/Ribbons.jsx";
import { Follow } from "../parts/Rows.jsx";
import { RowStep } from "../parts/RowStep.jsx";
import { Bars, ColumnSlider, Vectors } from "../parts/Vectors.jsx";

const { dK, dModel, heads, layers } = manifest;
const ROLES = Object.entries({ q: "query", k: "key", v: "value" });

export function Projections(view) {
  const {
    side,
    state: { layer },
  } = view;
  const of = (side) =>
    ROLES.map(([name, colour]) => ({
      values: side.ofHead(name),
      name: name.toUpperCase(),
      colour,
    }));
  const work = ({ row }) => ({
    lines: [
      { name: <Letter is="x" />, values: row(side.layer.input), colour: "token", apart: true },
      ...ROLES.map(([name, colour]) => ({
        name: <Letter is={name} />,
        values: row(side.ofHead(name)),
        colour,
      })),
    ],
    sums: (
      <p class="x-hint">
        {layer ? say("from_layer", { layer: layer - 1 }) : say("from_embeddings")}
      </p>
    ),
  });
  return <RowStep {...view} title="projections" of={of} work={work} />;
}

export function Scores({ side, sides, state }) {
  return (
    <div class="x-pair">
      <Matrix
        {...{ side, sides }}
        title={say("all_scores")}
        of={(side) => scoresOf(side, state.head)}
        signed
      />
      <Opened side={side} what="one_score">
        <DotProduct side={side} />
        <Division side={side} state={state} />
      </Opened>
    </div>
  );
}

export function Weights({ side, sides, state, change }) {
  return (
    <>
      <div class="x-pair">
        <Ribbons side={side} change={change} />
        <Matrix {...{ side, sides }} title={say("all_weights")} of={(side) => side.weights} />
      </div>
      <Opened side={side} what="one_weight">
        <DotProduct side={side} />
        <Division side={side} state={state} />
        <Softmax side={side} state={state} />
      </Opened>
    </>
  );
}

export function Mix({ side, state, change }) {
  const { n, shown, word, tokens } = side;
  const column = state.column % dK;
  const weights = rowOf(side.weights, n, word);
  const values = range(n).map((i) => rowOf(side.ofHead("v"), dK, i));
  const parts = values.map((value, i) => value.map((entry) => weights[i] * entry));
  const mixed = rowOf(side.ofHead("heads"), dK, word);
  const limit = barLimit([shown.flatMap((i) => [...values[i]]), mixed]);
  const bars = (row, colour) => (
    <Bars values={row} {...{ colour, limit, column }} onPick={(column) => change({ column })} />
  );
  const unseen = sum(range(n), (i) => (shown.includes(i) ? 0 : parts[i][column]));
  return (
    <>
      <Follow side={side} />
      <Card title={say("gathers", { word: tokens[word] })}>
        <div class="x-mix">
          {["", "weight", "value", "weighted"].map((name) => (
            <small>{name && say(name)}</small>
          ))}
          <small class="x-number">{`${say("column")} ${column}`}</small>
          {shown.map((i) => (
            <>
              <span class="x-name" lang="en">
                {tokens[i]}
              </span>
              <span class="x-weight" style={{ "--weight": weights[i] }}>
                {fixed(weights[i])}
              </span>
              {bars(values[i], "value")}
              {bars(parts[i], "mixed")}
              <span class="x-number">{fixed(parts[i][column])}</span>
            </>
          ))}
          {shown.length < n && (
            <>
              <small class="x-wide">{say("from_markers")}</small>
              <span class="x-number">{fixed(unseen)}</span>
            </>
          )}
          <div class="x-total">
            <b>{say("head_output")}</b>
            {bars(mixed, "mixed")}
            <b class="x-number">{fixed(mixed[column])}</b>
          </div>
        </div>
        <ColumnSlider column={column} width={dK} change={change} />
      </Card>
    </>
  );
}

function Atlas({ side, state, change }) {
  const { run, n, shown } = side;
  const onPick = (layer, head) => change({ layer, head });
  const grid = { rows: layers, columns: heads, row: state.layer, column: state.head };
  const numbers = (kind, count) => (
    <div class={kind} aria-hidden="true">
      {range(count).map((i) => (
        <span>{i}</span>
      ))}
    </div>
  );
  return (
    <Card title={say("all_heads")}>
      <div class="x-atlas" style={{ "--rows": layers, "--columns": heads }}>
        {numbers("x-heads", heads)}
        {numbers("x-layers", layers)}
        <div class="x-thumbs" {...picking({ ...grid, onPick, label: say("arrows") })}>
          {range(layers).flatMap((layer) =>
            range(heads).map((head) => {
              const weights = rowOf(run.weights[layer], n * n, head);
              const rows = shown.map((i) => shown.map((j) => weights[i * n + j]));
              return (
                <div
                  class={layer === state.layer && head === state.head ? "x-chosen" : ""}
                  title={say("place", { layer, head })}
                >
                  <Pixels rows={rows} limit={max(rows, (row) => max(row)) || 1} />
                </div>
              );
            }),
          )}
        </div>
      </div>
      <p class="x-hint">{say("atlas_key")}</p>
    </Card>
  );
}

export function Heads({ side, sides, state, change }) {
  const { n, word, layer } = side;
  const column = state.column % dModel;
  const joined = range(heads).flatMap((head) => [...rowOf(layer.heads, dK, head * n + word)]);
  const lines = [
    { name: say("joined"), values: joined, colour: "value" },
    {
      name: <Letter is="z" />,
      values: rowOf(layer.attention_output, dModel, word),
      colour: "mixed",
    },
  ];
  return (
    <>
      <div class="x-pair x-uneven">
        <Atlas {...{ side, state, change }} />
        <Matrix {...{ side, sides }} title={say("place", state)} of={(side) => side.weights} />
      </div>
      <Card title={say("one_row", { word: side.tokens[word] })} kind="x-worked">
        <div class="x-vector x-head-numbers" aria-hidden="true">
          <span class="x-name">{say("head")}</span>
          <div>
            {range(heads).map((head) => (
              <span class={head === state.head ? "x-chosen" : ""}>{head}</span>
            ))}
          </div>
        </div>
        <Vectors {...{ lines, column, change }} width={dModel} />
      </Card>
    </>
  );
}
