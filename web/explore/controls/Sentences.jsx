// Where the reader types a sentence or picks one, and hears what the model is doing.

import { useEffect, useState } from "preact/hooks";
import { textsOf } from "../address.js";
import { manifest, megabytes, say } from "../page.js";
import { useDrafts } from "./useDrafts.js";

const size = megabytes(manifest.bytes);

function Status({ status, hasModel, cancel }) {
  const { kind, loaded, total, count } = status ?? {};
  const idle = hasModel ? "kept" : "offer";
  const values = { size, count, limit: manifest.maxTokens, done: megabytes(loaded) };
  return (
    <div class={`x-status ${kind?.startsWith("error") ? "x-problem" : ""}`} data-kind={kind}>
      <p role="status">
        {say(kind === "error_long" && !count ? "error_huge" : (kind ?? idle), values)}
      </p>
      {total > 0 && (
        <>
          <progress value={loaded} max={total} aria-label={say("download")} />
          <button type="button" onClick={cancel}>
            {say("cancel")}
          </button>
        </>
      )}
    </div>
  );
}

export function Sentences({ engine, state, linked, status, arrivals, submit, cancel }) {
  const texts = textsOf(linked ?? state);
  const [drafts, setDrafts] = useDrafts(texts, arrivals);
  const [hasModel, setHasModel] = useState(false);
  useEffect(() => void engine.hasModel().then(setHasModel), [status?.kind]);

  function run(drafts) {
    setDrafts(drafts);
    submit({ text: drafts[0].trim(), compare: drafts[1]?.trim() ?? null });
  }

  // Ready-made sentences come in pairs that differ a little.
  const partner = manifest.ready[manifest.ready.indexOf(texts[0]) ^ 1] ?? manifest.ready[0];
  const comparing = drafts.length > 1;
  return (
    <form
      class="x-sentences"
      onSubmit={(event) => {
        event.preventDefault();
        run(drafts);
      }}
    >
      <div class="x-inputs">
        {drafts.map((draft, i) => (
          <input
            type="text"
            lang="en"
            value={draft}
            aria-label={say(i ? "second_sentence" : "sentence")}
            placeholder={say("placeholder")}
            autocomplete="off"
            enterkeyhint="go"
            onInput={(event) => setDrafts(drafts.with(i, event.target.value))}
          />
        ))}
        <button class="x-go">{say("run")}</button>
      </div>
      <Status status={status} hasModel={hasModel} cancel={cancel} />
      <div class="x-examples">
        <div>
          <span>{say("examples")}</span>
          {manifest.ready.map((text) => (
            <button
              type="button"
              lang="en"
              aria-pressed={text === state.text}
              aria-label={text}
              onClick={() => run(drafts.with(0, text))}
            >
              {text.length > 40 ? `… ${text.split(" ").slice(-4).join(" ")}` : text}
            </button>
          ))}
        </div>
        <button
          type="button"
          class="x-compare"
          onClick={() => run(comparing ? [drafts[0]] : [drafts[0], partner])}
        >
          {say(comparing ? "stop_comparing" : "compare")}
        </button>
      </div>
    </form>
  );
}
