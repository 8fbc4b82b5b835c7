// A step that works on each token's row: the whole matrix, and under it one row worked out.

import { rowOf } from "../numbers.js";
import { say } from "../page.js";
import { Card } from "./Card.jsx";
import { Rows } from "./Rows.jsx";
import { Vectors } from "./Vectors.jsx";

/**
 * `of` is as for `Rows`. `work({row, column})` gives the `lines` for `Vectors` and the `sums` under
 * them, where `row(values)` is the chosen token's row of a matrix.
 */
export function RowStep({ of, title, work, ...view }) {
  const { side, state, change } = view;
  const width = of(side)[0].values.length / side.n;
  const column = Math.min(state.column, width - 1);
  const row = (values) => rowOf(values, values.length / side.n, side.word);
  const { lines, sums } = work({ row, column });
  return (
    <>
      <Rows {...view} of={of} title={say(title)} />
      <Card title={say("one_row", { word: side.tokens[side.word] })} kind="x-worked">
        <Vectors {...{ lines, width, column, change }} />
        {sums}
      </Card>
    </>
  );
}
