// A sentence as a matrix: one row of colour for each token.

import { useMemo } from "preact/hooks";
import { colourLimit, rowOf } from "../numbers.js";
import { say } from "../page.js";
import { Card } from "./Card.jsx";
import { picking } from "./picking.js";
import { Pixels, Scale } from "./Pixels.jsx";

export function TokenButton({ side, index, chosen = side.word, onClick = () => side.pick(index) }) {
  return (
    <button class="x-token" lang="en" aria-pressed={index === chosen} onClick={onClick}>
      {side.tokens[index]}
    </button>
  );
}

/** The tokens in a line, to pick one from. */
export function Follow({ side }) {
  return (
    <div class="x-follow">
      <span>{say("follow")}</span>
      {side.shown.map((i) => (
        <TokenButton side={side} index={i} />
      ))}
    </div>
  );
}

/** `of(side)` gives one or more matrices, each `{values, name, colour}`, to stand side by side. */
export function Rows({ side, sides, state, of, title }) {
  const { shown, word } = side;
  const matrices = of(side);
  const width = matrices[0].values.length / side.n;
  const column = state.column % width;
  const row = shown.indexOf(word);
  const limit = useMemo(
    () => colourLimit(sides.flatMap(of).map(({ values }) => values)),
    [sides[0].layer, sides[1]?.layer, state.head],
  );
  const size = { rows: shown.length, columns: width };
  const onPick = (row, column) => side.pick(shown[row], null, { column });
  return (
    <Card title={`${title} · ${side.n} × ${width}`} aside={<Scale limit={limit} signed clipped />}>
      <div class="x-rows" style={{ "--rows": shown.length, "--columns": width }}>
        <div class="x-labels">
          {shown.map((i) => (
            <TokenButton side={side} index={i} />
          ))}
        </div>
        {matrices.map(({ values, name, colour }) => (
          <div class="x-named" style={{ "--ink": `var(--${colour})` }}>
            {name && <var>{name}</var>}
            <div
              class="x-heat"
              {...picking({ ...size, row, column, onPick, label: say("arrows") })}
            >
              <Pixels rows={shown.map((i) => rowOf(values, width, i))} limit={limit} />
              <span class="x-row-mark" style={{ "--row": row, "--column": column }} />
            </div>
          </div>
        ))}
      </div>
    </Card>
  );
}
