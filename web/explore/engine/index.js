// The explorer's numbers: a sentence in, every intermediate of the encoder out.

import { createLive } from "./live.js";
import { createReadyMade } from "./ready.js";
import { createStore } from "./store.js";

export { EngineError } from "./errors.js";

export function createEngine({ manifest, folder, workerUrl }) {
  const store = createStore(folder);
  const readyMade = createReadyMade(manifest, store);
  const live = createLive(manifest, store, workerUrl);
  const isReadyMade = (text) => manifest.ready.includes(text.trim());

  async function run(text, { positions = true, scaling = true } = {}, options = {}) {
    options.signal?.throwIfAborted();
    const source = isReadyMade(text) ? readyMade : live;
    const { layers, ...numbers } = await source.run(text.trim(), { positions, scaling }, options);
    options.signal?.throwIfAborted();

    async function layer(i) {
      if (!layers[i]) throw new RangeError(`The model has no layer ${i}.`);
      return layers[i]();
    }

    return { ...numbers, layer };
  }

  return { manifest, isReadyMade, hasModel: live.hasModel, run, norm: readyMade.norm };
}
