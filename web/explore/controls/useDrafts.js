// What has been typed and has not yet run. It outlasts a failure and a reload.

import { useEffect, useLayoutEffect, useState } from "preact/hooks";

const MOST_KEPT = 100_000; // characters; the browser's store is small

function stored() {
  const { address, drafts } = JSON.parse(sessionStorage.explorerDrafts ?? "{}");
  return address === location.hash ? drafts : null;
}

/** The boxes' contents, which are `texts` unless the reader has changed them, and their setter. */
export function useDrafts(texts, arrivals) {
  const [drafts, setDrafts] = useState(stored);
  const haveRun = JSON.stringify(drafts?.map((draft) => draft.trim())) === JSON.stringify(texts);

  useEffect(() => void (haveRun && setDrafts(null)), [JSON.stringify(texts)]);
  useEffect(() => void (arrivals && setDrafts(null)), [arrivals]);
  useLayoutEffect(() => {
    const kept = drafts?.map((draft) => draft.slice(0, MOST_KEPT)) ?? null;
    sessionStorage.explorerDrafts = JSON.stringify({ address: location.hash, drafts: kept });
  });

  return [drafts ?? texts, setDrafts];
}
