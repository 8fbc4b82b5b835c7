// Runs the reader's own text: fetches the model once, and hands it and each text to the worker.

import { connect, until } from "./connection.js";
import { EngineError } from "./errors.js";
import { once } from "./store.js";

/** A worker and its one download, of which each of `listeners` hears. Any failure closes both. */
function startSession(manifest, store, workerUrl, listeners) {
  const { tokenizer, ...rest } = manifest.download;
  const { call, close, signal } = connect(workerUrl);
  const session = { call, close, signal, loaded: false, progress: 0 };

  function get(files, before) {
    function onProgress(loaded) {
      session.progress = before + loaded;
      listeners.forEach((listener) => listener.onProgress?.(session.progress, manifest.bytes));
    }
    const onSlow = () => listeners.forEach((listener) => listener.onSlow?.());
    return store.get(files, { onProgress, onSlow, signal }).catch((error) => {
      close(error);
      throw error;
    });
  }

  session.loadTokenizer = once(async () => {
    const buffers = await get([tokenizer], 0);
    await call("loadTokenizer", buffers[0], buffers);
  });
  session.loadModel = once(async () => {
    const buffers = await get(Object.values(rest), tokenizer.bytes);
    const files = Object.fromEntries(Object.keys(rest).map((name, i) => [name, buffers[i]]));
    await call("loadModel", { files, manifest }, buffers);
    session.loaded = true;
  });
  return session;
}

export function createLive(manifest, store, workerUrl) {
  const { download, maxCharacters, maxTokens } = manifest;
  const listeners = new Set(); // one for each run that is under way
  let session;

  async function trace({ call, loadTokenizer, loadModel }, text, settings, signal) {
    await loadTokenizer();
    const { tokens, ids } = await call("tokenize", text);
    const count = ids.length;
    if (count === 2) throw new EngineError("empty", "The text has no token."); // [CLS] and [SEP]
    if (count > maxTokens) {
      throw new EngineError("long", `The text has ${count} tokens, over ${maxTokens}.`, { count });
    }
    signal?.throwIfAborted();
    await loadModel();
    signal?.throwIfAborted();
    const { traces, ...numbers } = await call("trace", { ids, settings });
    const weights = traces.map((layer) => layer.weights);
    return { tokens, ids, ...numbers, weights, layers: traces.map((layer) => () => layer) };
  }

  async function run(text, settings, { onProgress, onSlow, signal }) {
    if (!text) throw new EngineError("empty", "The text is empty.");
    if (text.length > maxCharacters) {
      const message = `The text has over ${maxCharacters} characters.`;
      throw new EngineError("long", message, { count: null });
    }
    if (!download) throw new EngineError("model", "This site was built without the model.");
    if (!session || session.signal.aborted) {
      session = startSession(manifest, store, workerUrl, listeners);
    }
    const listener = { onProgress, onSlow };
    listeners.add(listener);
    try {
      if (!session.loaded) onProgress?.(session.progress, manifest.bytes);
      return await until(signal, trace(session, text, settings, signal));
    } finally {
      listeners.delete(listener);
      // A download that nobody waits for is stopped, unless a new run takes it over at once.
      setTimeout(() => listeners.size || session.loaded || session.close());
    }
  }

  async function hasModel() {
    if (session?.loaded && !session.signal.aborted) return true;
    return Boolean(download) && store.has(Object.values(download));
  }

  return { run, hasModel };
}
