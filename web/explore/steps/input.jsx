// From text to the first block's input.

import { add, standardise } from "../numbers.js";
import { fixed, manifest, say, term } from "../page.js";
import { Card, Letter, Sum } from "../parts/Card.jsx";
import { RowStep } from "../parts/RowStep.jsx";
import { NormSum } from "./block.jsx";

export function Tokens({ side }) {
  const { tokens, shown, run } = side;
  const kind = (token) =>
    token.startsWith("##") ? "x-piece" : /^\[.+\]$/.test(token) ? "x-mark" : "";
  return (
    <Card title={say("token_count", { count: side.n })}>
      <div class="x-pieces">
        {shown.map((i) => (
          <button
            class={kind(tokens[i])}
            aria-pressed={i === side.word}
            onClick={() => side.pick(i)}
          >
            <small>{i}</small>
            <b lang="en">{tokens[i]}</b>
            <small>{run.ids[i]}</small>
          </button>
        ))}
      </div>
      <p class="x-hint">{say("token_key")}</p>
    </Card>
  );
}

export function Embeddings(view) {
  const { run, word, tokens } = view.side;
  const work = ({ row }) => ({
    lines: [{ name: <Letter is="e" />, values: row(run.words), colour: "token" }],
    sums: <p class="x-hint">{say("looked_up", { word: tokens[word], id: run.ids[word] })}</p>,
  });
  return (
    <RowStep {...view} title="embeddings" of={({ run }) => [{ values: run.words }]} work={work} />
  );
}

export function Positions(view) {
  const { run, word, norms } = view.side;
  function work({ row, column }) {
    const parts = [row(run.words), row(run.positions), run.segment];
    const total = parts.reduce(add);
    const result = row(run.input);
    const standard = standardise(total, manifest.eps);
    return {
      lines: [
        { name: <Letter is="e" />, values: parts[0], colour: "token" },
        {
          name: (
            <>
              + <Letter is="PE" />({word})
            </>
          ),
          values: parts[1],
          colour: "position",
        },
        {
          name: (
            <>
              + <Letter is="c" />
            </>
          ),
          values: parts[2],
          colour: "norm",
        },
        { name: say("total"), values: total, colour: "token" },
        { name: <Letter is="x" />, values: result, colour: "token", apart: true },
      ],
      sums: (
        <>
          <Sum
            work={parts.map((part) => term(part[column])).join(" + ")}
            result={fixed(total[column])}
          />
          <NormSum name="x" {...{ total, standard, result, column }} norm={norms.embeddings} />
        </>
      ),
    };
  }
  return (
    <RowStep
      {...view}
      title="first_input"
      rowFirst
      of={({ run }) => [{ values: run.input }]}
      work={work}
    />
  );
}
