// Every query against every key, as a square of scores or weights.

import { cross, max } from "d3";
import { fixed, say } from "../page.js";
import { Card } from "./Card.jsx";
import { picking } from "./picking.js";
import { Scale } from "./Pixels.jsx";

const ROOM_FOR_NUMBERS = 20; // tokens

/** The largest number in view, over both sentences, so that their colours can be compared. */
export const limitOf = (sides, of) =>
  max(sides, (side) => {
    const values = of(side);
    return max(cross(side.shown, side.shown), ([i, j]) => Math.abs(values[i * side.n + j]));
  }) || 1;

export function Matrix({ side, sides, of, title, signed = false }) {
  const { shown, tokens, n, query, key, incoming } = side;
  const [values, limit] = [of(side), limitOf(sides, of)];
  const [row, column] = [shown.indexOf(query), shown.indexOf(key)];
  const size = { rows: shown.length, columns: shown.length };
  const onPick = (row, column) => side.pickPair(shown[row], shown[column]);
  const spell = (value) =>
    signed ? fixed(value, limit < 10 ? 1 : 0) : fixed(value, 2).replace(/^0/, "");
  const labels = (kind, chosen) => (
    <div class={kind} lang="en" aria-hidden="true">
      {shown.map((i) => (
        <span class={i === chosen ? "x-chosen" : ""}>{tokens[i]}</span>
      ))}
    </div>
  );
  return (
    <Card title={title} aside={<Scale limit={limit} signed={signed} />}>
      <div class="x-matrix" style={{ "--rows": shown.length, "--columns": shown.length }}>
        <div class="x-corner">
          <span>{say("keys")} →</span>
          <span>{say("queries")} ↓</span>
        </div>
        {labels("x-keys", key)}
        {labels("x-queries", query)}
        <div class="x-cells" {...picking({ ...size, row, column, onPick, label: say("arrows") })}>
          {cross(shown, shown, (i, j) => {
            const value = values[i * n + j];
            const share = Math.abs(value) / limit;
            return (
              <div
                class={`${value < 0 ? "x-negative" : ""} ${share > 0.7 ? "x-strong" : ""}`}
                style={{ "--share": share.toFixed(3) }}
                title={`${tokens[i]} → ${tokens[j]}: ${fixed(value)}`}
              >
                {shown.length <= ROOM_FOR_NUMBERS && (signed || value >= 0.005) && (
                  <span>{spell(value)}</span>
                )}
              </div>
            );
          })}
          <span
            class={incoming ? "x-column-mark" : "x-row-mark"}
            style={{ "--row": row, "--column": column }}
          />
        </div>
      </div>
    </Card>
  );
}
