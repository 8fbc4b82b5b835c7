// The state, kept in the address, and the running of sentences that a reader hands in.

import { useEffect, useRef, useState } from "preact/hooks";
import { addressOf, isState, readAddress, textsOf } from "./address.js";
import { manifest } from "./page.js";
import { firstToken } from "./sides.js";

const NO_TOKENS = { word: null, other: null, word2: null, other2: null };
const READY_MADE = { ...NO_TOKENS, text: manifest.ready[0], compare: null };

/**
 * `state` has only sentences that have run, so the last good ones stay in view while new ones wait
 * for the model, or fail. `linked` holds an address's own sentences until the reader agrees to the
 * download. `status` is null, or has a `kind` that names its message.
 */
export function useAddress(engine) {
  const isReadyMade = (state) => textsOf(state).every((text) => engine.isReadyMade(text));
  const [state, setState] = useState(() => {
    const wanted = readAddress(location.hash);
    return isReadyMade(wanted) ? wanted : { ...wanted, ...READY_MADE };
  });
  const [linked, setLinked] = useState(null);
  const [status, setStatus] = useState(null);
  const [arrivals, setArrivals] = useState(0); // of other sentences, through the address
  const now = useRef({}).current;
  Object.assign(now, { state, linked });

  function change(changes, how = "step" in changes ? "pushState" : "replaceState") {
    setState((now.state = { ...now.state, ...changes }));
    const hash = addressOf({ ...now.state, ...now.linked });
    if (hash !== location.hash) history[how](null, "", hash);
  }

  function cancel() {
    now.running?.abort();
    setStatus(null);
  }

  async function submit(sentences, how = "pushState") {
    cancel();
    const { signal } = (now.running = new AbortController());
    const report = (status) => signal.aborted || setStatus(status);
    const watch = {
      signal,
      onProgress: (loaded, total) =>
        report(loaded < total ? { kind: "downloading", loaded, total } : { kind: "running" }),
      onSlow: () => signal.aborted || setStatus((status) => ({ ...status, kind: "slow" })),
    };
    const { positions, scaling } = now.state;
    report({ kind: "running" });
    const starts = [];
    try {
      for (const text of textsOf(sentences)) {
        starts.push(firstToken(await engine.run(text, { positions, scaling }, watch), now.state));
      }
    } catch (error) {
      return report({ kind: `error_${error.code ?? "model"}`, count: error.count });
    }
    if (signal.aborted) return;
    const same = (name) => [now.state, now.linked].find((one) => one?.[name] === sentences[name]);
    const { word, other } = same("text") ?? { word: starts[0], other: null };
    const { word2, other2 } = same("compare") ?? { word2: starts[1] ?? null, other2: null };
    setLinked((now.linked = null));
    setStatus(null);
    change({ ...sentences, word, other, word2, other2 }, how);
  }

  async function follow(event) {
    const current = { ...now.state, ...now.linked };
    if (!isState(location.hash)) {
      // The browser has gone to a footnote or a heading. The reader's choices go back in its place.
      const hash = addressOf(current);
      if (hash !== addressOf(readAddress(""))) history.replaceState(null, "", hash);
      return;
    }
    const wanted = readAddress(location.hash);
    const { text, compare, word, other, word2, other2, ...rest } = wanted;
    if (event && text === current.text && compare === current.compare) {
      // What is being typed or downloaded goes on.
      return setState((now.state = now.linked ? { ...now.state, ...rest } : wanted));
    }
    cancel();
    if (event) setArrivals((count) => count + 1);
    const own = isReadyMade(wanted) ? null : { text, compare, word, other, word2, other2 };
    setLinked((now.linked = own));
    setState((now.state = own ? { ...now.state, ...rest } : wanted));
    if (!own) return;
    if (await engine.hasModel()) submit({ text, compare }, "replaceState");
    else setStatus({ kind: "linked" });
  }

  useEffect(() => {
    follow();
    addEventListener("hashchange", follow);
  }, []);

  return { state, linked, status, arrivals, change, submit, cancel };
}
