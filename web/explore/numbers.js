// The little arithmetic that lies between the encoder's own intermediates.

import { max, mean, quantile, range, sum } from "d3";

export const rowOf = (values, width, i) => values.subarray(i * width, (i + 1) * width);
export const add = (a, b) => a.map((value, i) => value + b[i]);
export const multiply = (a, b) => a.map((value, i) => value * b[i]);
export const dot = (a, b) => sum(multiply(a, b));
export const length = (a) => Math.sqrt(dot(a, a));
export const cosine = (a, b) => dot(a, b) / (length(a) * length(b));

export function meanRow(values, width) {
  const rows = range(values.length / width);
  return Float32Array.from(range(width), (j) => mean(rows, (i) => values[i * width + j]));
}

export function standardise(row, eps) {
  const mu = mean(row);
  const sigma = Math.sqrt(mean(row, (value) => (value - mu) ** 2) + eps);
  return { mu, sigma, values: row.map((value) => (value - mu) / sigma) };
}

// A few entries are huge, and a scale that took them in would leave all the others blank.
const sizeAt = (share, lists) => max(lists, (list) => quantile(list, share, Math.abs)) || 1;
export const colourLimit = (matrices) => Number(sizeAt(0.99, matrices).toPrecision(2));
export const barLimit = (rows) => Math.min(sizeAt(1, rows), 1.5 * sizeAt(0.98, rows));
