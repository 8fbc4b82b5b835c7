// A matrix as a picture, one pixel to a number. Size is opacity, so one picture suits both themes.

import { rgb } from "d3";
import { useLayoutEffect, useRef } from "preact/hooks";
import { fixed, root } from "../page.js";

const colour = (name) => rgb(getComputedStyle(root).getPropertyValue(name));

/** `rows` is a list of equally long rows. `limit` and beyond get the full colour. */
export function Pixels({ rows, limit }) {
  const canvas = useRef();
  const [width, height] = [rows[0].length, rows.length];
  useLayoutEffect(() => {
    const [above, below] = [colour("--above"), colour("--below")];
    const image = new ImageData(width, height);
    rows.forEach((row, i) =>
      row.forEach((value, j) => {
        const { r, g, b } = value < 0 ? below : above;
        image.data.set([r, g, b, (255 * Math.abs(value)) / limit], 4 * (i * width + j));
      }),
    );
    canvas.current.getContext("2d").putImageData(image, 0, 0);
  });
  return <canvas ref={canvas} class="x-pixels" width={width} height={height} aria-hidden="true" />;
}

/** The key to such a picture. With `clipped`, some numbers lie beyond its ends. */
export function Scale({ limit, signed = false, clipped = false }) {
  const end = fixed(limit, limit < 1 ? 2 : 1);
  return (
    <span class={`x-scale ${signed ? "x-signed" : ""}`}>
      {signed ? `${clipped ? "≤ " : ""}−${end}` : 0}
      <i />
      {clipped ? `≥ ${end}` : end}
    </span>
  );
}
