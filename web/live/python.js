// The page's one worker, which runs cells in turn. Stopping a run ends the worker.

import { FOLDER } from "./page.js";

export const LIMIT = 120; // seconds that a cell's code may run
const LONG = 10; // seconds until the reader is told that something takes long

const queue = [];
const timers = [];
let worker;

const after = (seconds, action) => timers.push(setTimeout(action, 1000 * seconds));
const stopClock = () => timers.splice(0).forEach(clearTimeout);

function receive({ data: message }) {
  const [job] = queue;
  if (!job) return;
  if (message.type === "end") return end(job, message.ending, message.spent);
  if (message.type !== "item") stopClock();
  // Pyodide waits for ever if the browser cannot load its binary.
  if (message.type === "starting") after(LIMIT, () => end(job, "crashed", true));
  if (message.type === "running") {
    after(LONG, () => job.tell({ type: "long" }));
    after(LIMIT, () => end(job, "limit", true));
  }
  job.tell(message);
}

function startNext() {
  const [job] = queue;
  if (!job) return;
  job.tell({ type: worker ? "running" : "starting" });
  if (!worker) {
    worker = new Worker(new URL("worker.js", FOLDER), { type: "module" });
    after(LONG, () => job.tell({ type: "slow" })); // until the worker watches its own downloads
    worker.onmessage = receive;
    worker.onerror = (event) => {
      event.preventDefault();
      // A script that could not be fetched gives an event with no message.
      if (queue.length) end(queue[0], event.message ? "crashed" : "failed", true);
    };
  }
  worker.postMessage(job.request);
}

function end(job, ending, spent) {
  const at = queue.indexOf(job);
  if (at < 0) return;
  queue.splice(at, 1);
  job.resolve(ending);
  if (at > 0) return;
  stopClock();
  if (spent) {
    worker.onmessage = worker.onerror = null;
    worker.terminate();
    worker = undefined;
  }
  startNext();
}

/**
 * Run `request` when the runs before it have ended, and `tell` each message on the way.
 * The answer is "done", "stopped", "limit", "failed" (a download) or "crashed".
 */
export function runInPython(request, tell, signal) {
  return new Promise((resolve) => {
    const job = { request, tell, resolve };
    signal.addEventListener("abort", () => end(job, "stopped", true));
    if (queue.push(job) > 1) tell({ type: "waiting" });
    else startNext();
  });
}
