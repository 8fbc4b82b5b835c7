// What the build put into the page: the words, the model's manifest, and where the files are.

export const root = document.querySelector(".explorer");
export const manifest = window.explorerManifest; // null if the build had no model
export const { words, folder, worker } = JSON.parse(
  root.querySelector("script[type='application/json']").textContent,
);

/** The message `key`, with each {name} filled from `values`. */
export const say = (key, values = {}) =>
  words[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);

export const fixed = (value, digits = 3) =>
  value
    .toFixed(digits)
    .replace(/^-([0.]*)$/, "$1")
    .replace("-", "−");

/** As a term of a sum or a product: a negative number gets brackets. */
export const term = (value, digits) => fixed(value, digits).replace(/^−.*/, "($&)");

export const megabytes = (bytes) => Math.round(bytes / 1e6);
