// The page's end of worker.js.

import { EngineError } from "./errors.js";

/** Settles as `promise` does, unless `signal` aborts first. */
export function until(signal, promise) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

/** Starts a worker. A failure closes it, and `signal` then has the reason. */
export function connect(url) {
  const controller = new AbortController();
  const { signal } = controller;
  let worker;
  try {
    worker = new Worker(url, { type: "module" });
  } catch (cause) {
    throw new EngineError("download", cause.message, { cause }); // as on a page opened from disk
  }

  function close(reason) {
    worker.terminate();
    controller.abort(reason);
  }

  // An error has no message when the worker's own script did not come.
  worker.onerror = ({ message }) =>
    close(new EngineError(message ? "model" : "download", message ?? `${url} did not load.`));

  function call(name, value, transfer = []) {
    const { port1, port2 } = new MessageChannel();
    const answer = new Promise((resolve) => {
      port1.onmessage = ({ data }) =>
        "error" in data ? close(new EngineError("model", data.error)) : resolve(data.result);
    });
    worker.postMessage({ name, value }, [port2, ...transfer]);
    return until(signal, answer).finally(() => port1.close());
  }

  return { call, close, signal };
}
