// The numbers that a state needs, fetched or computed.

import { useEffect, useState } from "preact/hooks";
import { textsOf } from "./address.js";

async function load(engine, { text, compare, positions, scaling, layer }, before) {
  const alike = before?.settings.positions === positions && before.settings.scaling === scaling;
  const names = ["embeddings", `layers.${layer}.norm1`, `layers.${layer}.norm2`];
  const [embeddings, norm1, norm2] = await Promise.all(names.map((name) => engine.norm(name)));
  return Promise.all(
    textsOf({ text, compare }).map(async (text) => {
      const known = alike && before.loaded.find((one) => one.text === text);
      const run = known ? known.run : await engine.run(text, { positions, scaling });
      return { text, run, layer: await run.layer(layer), norms: { embeddings, norm1, norm2 } };
    }),
  );
}

/**
 * `loaded` has an entry for each sentence. Until new numbers come, it is the old ones, and `shown`
 * is the state with the settings that they belong to, so that no number gets a wrong label.
 */
export function useNumbers(engine, state) {
  const { text, compare, positions, scaling, layer } = state;
  const settings = { text, compare, positions, scaling, layer };
  const [have, setHave] = useState(null);
  const [failed, setFailed] = useState(false);
  const [tries, setTries] = useState(0);

  useEffect(() => {
    let wanted = true;
    setFailed(false);
    load(engine, settings, have).then(
      (loaded) => wanted && setHave({ settings, loaded }),
      () => wanted && setFailed(true),
    );
    return () => (wanted = false);
  }, [...Object.values(settings), tries]);

  return {
    loaded: have?.loaded,
    shown: { ...state, ...have?.settings },
    waiting: JSON.stringify(have?.settings) !== JSON.stringify(settings),
    retry: failed ? () => setTries(tries + 1) : null,
  };
}
