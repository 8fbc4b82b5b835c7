// What leaves the last block, and how alike two sentences come out.

import { cosine, meanRow } from "../numbers.js";
import { fixed, manifest, say } from "../page.js";
import { Letter } from "../parts/Card.jsx";
import { RowStep } from "../parts/RowStep.jsx";

const sentenceVector = ({ run }) => meanRow(run.output, manifest.dModel);

export function Output(view) {
  const { run } = view.side;
  const work = ({ row }) => ({
    lines: [
      { name: <Letter is="x" />, values: row(run.input), colour: "norm" },
      { name: <Letter is="r" />, values: row(run.output), colour: "token" },
      { name: say("mean_row"), values: sentenceVector(view.side), colour: "mixed" },
    ],
    sums: (
      <p class="x-hint">
        {say("travelled", { cosine: fixed(cosine(row(run.input), row(run.output))) })}
      </p>
    ),
  });
  return (
    <RowStep {...view} title="output" of={({ run }) => [{ values: run.output }]} work={work} />
  );
}

export function Similarity({ sides }) {
  return (
    <p class="x-similarity" aria-live="polite">
      {say("similarity")} <b>{fixed(cosine(...sides.map(sentenceVector)))}</b>
    </p>
  );
}
