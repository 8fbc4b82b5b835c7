// The page's one worker, which runs cells in turn. Stopping a run ends the worker.

import { FOLDER } from "./page.js";

export const LIMIT = 120; // seconds that a cell's code may run
const LONG = 10; // seconds until the reader is told that it still runs

const queue = [];
let worker;
let timers = [];

function stopClock() {
  timers.forEach(clearTimeout);
  timers = [];
}

function startClock(job) {
  timers = [
    setTimeout(() => job.tell({ type: "long" }), 1000 * LONG),
    setTimeout(() => end(job, "limit", true), 1000 * LIMIT),
  ];
}

function receive({ data: message }) {
  const [job] = queue;
  if (!job) return;
  if (message.type === "end") return end(job, message.ending, message.spent);
  if (message.type !== "item") stopClock();
  if (message.type === "running") startClock(job);
  job.tell(message);
}

function startNext() {
  const [job] = queue;
  if (!job) return;
  job.tell({ type: worker ? "running" : "starting" });
  if (!worker) {
    worker = new Worker(new URL("worker.js", FOLDER), { type: "module" });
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
