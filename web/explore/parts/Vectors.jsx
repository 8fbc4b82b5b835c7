// Vectors as bars, one under another and to one scale, with one column read out.

import { area, curveStepAfter } from "d3";
import { largest } from "../numbers.js";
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
  const scaled = Array.from(values, (value) => value / limit);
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
      {column !== undefined && <rect x={column} y="-1" width="1" height="2" />}
    </svg>
  );
}

/** `lines` are `{name, values, colour}`. One with `apart` has a scale of its own and no reading. */
export function Vectors({ lines, column, change }) {
  const limit = largest(lines.filter(({ apart }) => !apart).map(({ values }) => values));
  const onPick = (column) => change({ column });
  return (
    <div class="x-vectors">
      {lines.map(({ name, values, colour, apart }) => (
        <div class="x-vector">
          <span class="x-name">{name}</span>
          {apart ? (
            <Bars values={values} colour={colour} limit={largest([values])} />
          ) : (
            <Bars values={values} colour={colour} limit={limit} column={column} onPick={onPick} />
          )}
          <span class="x-number">
            {apart ? <small>{say("numbers", { count: values.length })}</small> : fixed(values[column])}
          </span>
        </div>
      ))}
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
