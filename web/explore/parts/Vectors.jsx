// Vectors as bars, one under another and to one scale, with one column read out.

import { area, curveStepAfter } from "d3";
import { barLimit } from "../numbers.js";
import { fixed, say } from "../page.js";

const outline = area()
  .x((_, i) => i)
  .y0(0)
  .y1((value) => -value)
  .curve(curveStepAfter);

export function Bars({ values, limit, colour, column, onPick }) {
  const pick = ({ currentTarget, clientX }) => {
    const box = currentTarget.getBoundingClientRect();
    const at = Math.floor(((clientX - box.left) / box.width) * values.length);
    onPick?.(Math.max(0, Math.min(values.length - 1, at)));
  };
  const scaled = Array.from(values, (value) => Math.max(-1, Math.min(1, value / limit)));
  const cut = scaled.map((end, i) => (Math.abs(values[i]) > limit ? `M${i + 0.5} ${-end}h0` : ""));
  return (
    <svg
      class="x-bars"
      viewBox={`0 -1 ${values.length} 2`}
      preserveAspectRatio="none"
      style={{ "--ink": `var(--${colour})` }}
      aria-hidden="true"
      onClick={pick}
    >
      <path d={outline([...scaled, 0])} />
      <path class="x-cut" d={cut.join("")} />
      {column !== undefined && <rect x={column} y="-1" width="1" height="2" />}
    </svg>
  );
}

/** `lines` are `{name, values, colour}`. One with `apart` has a scale of its own. */
export function Vectors({ lines, width, column, change }) {
  const limit = barLimit(lines.filter(({ apart }) => !apart).map(({ values }) => values));
  const onPick = (column) => change({ column });
  return (
    <div class="x-vectors">
      {lines.map(({ name, values, colour, apart }) => {
        const count = values.length;
        const reading = count === width && { column, onPick };
        return (
          <div class="x-vector">
            <span class="x-name">{name}</span>
            <Bars {...{ values, colour, ...reading }} limit={apart ? barLimit([values]) : limit} />
            <span class="x-number">
              {reading ? fixed(values[column]) : <small>{say("numbers", { count })}</small>}
            </span>
          </div>
        );
      })}
      <ColumnSlider column={column} width={width} change={change} />
    </div>
  );
}

export function ColumnSlider({ column, width, change }) {
  return (
    <label class="x-vector x-slider">
      <span class="x-name">{say("column")}</span>
      <input
        type="range"
        max={width - 1}
        value={column}
        aria-label={say("column")}
        onInput={(event) => change({ column: +event.target.value })}
      />
      <span class="x-number">{column}</span>
    </label>
  );
}
