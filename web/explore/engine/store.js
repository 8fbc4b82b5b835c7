// Fetches the files that the manifest names.

import { download, isKept } from "../../shared/download.js";
import { EngineError } from "./errors.js";

export function createStore(folder) {
  const base = String(folder).replace(/\/?$/, "/");
  const locate = (files) => files.map(({ name, bytes }) => ({ url: base + name, bytes }));

  async function get(files, options = {}) {
    try {
      return await download(locate(files), options);
    } catch (cause) {
      options.signal?.throwIfAborted();
      throw new EngineError("download", cause.message, { cause });
    }
  }

  return { get, has: (files) => isKept(locate(files)) };
}

/** A function that calls `make` once and shares its promise, but calls it again after a failure. */
export function once(make) {
  let promise;
  return () =>
    (promise ??= make().catch((error) => {
      promise = undefined;
      throw error;
    }));
}
