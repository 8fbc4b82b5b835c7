// The numbers that the build has worked out: the ready-made sentences and the LayerNorms.

import { openTensors } from "./files.js";
import { once } from "./store.js";

export function createReadyMade(manifest, store) {
  const open = async (file, options) => openTensors((await store.get([file], options))[0]);

  async function run(text, { positions, scaling }, { onSlow, signal }) {
    const key = `${manifest.ready.indexOf(text)}-${Number(positions)}${Number(scaling)}`;
    const { notes, read } = await open(manifest.runs[key], { onSlow, signal });
    const weights = notes.layers.map((_, i) => read(`weights.${i}`));
    return {
      tokens: notes.tokens,
      ids: notes.ids,
      words: read("words"),
      positions: read("positions"),
      segment: read("segment"),
      input: read("input"),
      output: read("output"),
      weights,
      layers: notes.layers.map((file, i) =>
        once(async () => ({ ...(await open(file)).readAll(), weights: weights[i] })),
      ),
    };
  }

  const norms = once(() => open(manifest.norms));

  async function norm(name) {
    const { shapes, read } = await norms();
    if (!shapes[`${name}.weight`]) throw new RangeError(`The model has no LayerNorm "${name}".`);
    return { gamma: read(`${name}.weight`), beta: read(`${name}.bias`) };
  }

  return { run, norm };
}
