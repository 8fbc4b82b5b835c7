// The little arithmetic that lies between the encoder's own intermediates.

import { max, mean, quantile, range, sum } from "d3";

export const rowOf = (values, width, i) => values.subarray(i * width, (i + 1) * width);
export const add = (a, b) => a.map((value, i) => value + b[i]);
export const multiply = (a, b) => a.map((value, i) => value * b[i]);
export const dot = (a, b) => sum(multiply(a, b));
export const length = (a) => Math.sqrt(dot(a, a));
export const cosine = (a, b) => dot(a, b) / (length(a) * length(b));
export const largest = (rows) => max(rows, (row) => max(row, Math.abs)) || 1;

export function meanRow(values, width) {
  const rows = range(values.length / width);
  return Float32Array.from(range(width), (j) => mean(rows, (i) => values[i * width + j]));
}

export function standardise(row, eps) {
  const mu = mean(row);
  const sigma = Math.sqrt(mean(row, (value) => (value - mu) ** 2) + eps);
  return { mu, sigma, values: row.map((value) => (value - mu) / sigma) };
}

/** Where a colour scale ends. A few entries are huge, and would leave all the others blank. */
export const colourLimit = (matrices) =>
  Number((max(matrices, (values) => quantile(values.map(Math.abs), 0.99)) || 1).toPrecision(2));
