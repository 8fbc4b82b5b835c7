// A step that works on each token's row: the whole matrix, and one row worked out.

import { rowOf } from "../numbers.js";
import { say } from "../page.js";
import { Card } from "./Card.jsx";
import { Follow, Rows } from "./Rows.jsx";
import { Vectors } from "./Vectors.jsx";

/**
 * `of` is as for `Rows`. `work({row, column})` gives the `lines` for `Vectors` and the `sums` under
 * them, where `row(values)` is the chosen token's row of a matrix. With `rowFirst`, that leads.
 */
export function RowStep({ of, title, work, rowFirst, ...view }) {
  const { side, state, change } = view;
  const width = of(side)[0].values.length / side.n;
  const column = state.column % width;
  const row = (values) => rowOf(values, values.length / side.n, side.word);
  const { lines, sums } = work({ row, column });
  const whole = <Rows {...view} of={of} title={say(title)} />;
  return (
    <>
      {rowFirst ? <Follow side={side} /> : whole}
      <Card title={say("one_row", { word: side.tokens[side.word] })} kind="x-worked">
        <Vectors {...{ lines, width, column, change }} />
        {sums}
      </Card>
      {rowFirst && whole}
    </>
  );
}
