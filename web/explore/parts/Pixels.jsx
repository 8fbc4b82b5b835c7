// A matrix as a picture, one patch to a number. Size is opacity, so one picture suits both themes.

import { rgb } from "d3";
import { useLayoutEffect, useRef } from "preact/hooks";
import { fixed, root } from "../page.js";

const WIDE = 400; // columns
const colour = (name) => rgb(getComputedStyle(root).getPropertyValue(name));

/** `rows` is a list of equally long rows. `limit` and beyond get the full colour. */
export function Pixels({ rows, limit }) {
  const canvas = useRef();
  const [width, height] = [rows[0].length, rows.length];
  // A picture with more columns than the screen has must average them, and not leave some out.
  const tall = width > WIDE ? 16 : 1;
  useLayoutEffect(() => {
    const [above, below] = [colour("--above"), colour("--below")];
    const image = new ImageData(width, height * tall);
    const line = new Uint8ClampedArray(4 * width);
    rows.forEach((row, i) => {
      row.forEach((value, j) => {
        const { r, g, b } = value < 0 ? below : above;
        line.set([r, g, b, (255 * Math.abs(value)) / limit], 4 * j);
      });
      for (let copy = 0; copy < tall; copy++) image.data.set(line, (i * tall + copy) * line.length);
    });
    canvas.current.getContext("2d").putImageData(image, 0, 0);
  });
  return (
    <canvas
      ref={canvas}
      class="x-pixels"
      style={{ imageRendering: tall > 1 ? "auto" : "pixelated" }}
      width={width}
      height={height * tall}
      aria-hidden="true"
    />
  );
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
