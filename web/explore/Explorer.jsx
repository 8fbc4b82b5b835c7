// The whole instrument, from top to bottom.

import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { addressOf } from "./address.js";
import { EncoderMap } from "./controls/EncoderMap.jsx";
import { Sentences } from "./controls/Sentences.jsx";
import { Place, Stepper, Switches } from "./controls/Settings.jsx";
import { root, say } from "./page.js";
import { sidesOf } from "./sides.js";
import { STEPS } from "./steps/index.js";
import { useAddress } from "./useAddress.js";
import { useNumbers } from "./useNumbers.js";

function Notes({ notes, step }) {
  const place = useRef();
  useLayoutEffect(() => place.current.append(notes), []);
  useLayoutEffect(() => {
    for (const note of notes.children) note.hidden = !note.classList.contains(`step-${step}`);
  }, [step]);
  return <div ref={place} />;
}

function Unknown({ tokens }) {
  const count = tokens.filter((token) => token === "[UNK]").length;
  return count > 0 && <p class="x-warning">{say("unknown", { count })}</p>;
}

function Stage({ loaded, state, change }) {
  const sides = sidesOf(loaded, state, change);
  const { View, Both } = STEPS[state.step];
  return (
    <>
      {["positions", "scaling"].map(
        (name) => state[name] || <p class="x-warning">{say(`no_${name}`)}</p>,
      )}
      {Both && sides.length > 1 && <Both sides={sides} />}
      <div class="x-sides">
        {sides.map((side) => (
          <section class="x-side" aria-label={side.text}>
            {sides.length > 1 && (
              <p class="x-sentence" lang="en">
                {side.text}
              </p>
            )}
            <Unknown tokens={side.tokens} />
            <View key={state.step} side={side} sides={sides} state={state} change={change} />
          </section>
        ))}
      </div>
    </>
  );
}

/** The other edition opens on the same state, and the page's own links lead up to the result. */
function useLinks(address) {
  useEffect(() => {
    const twin = document.querySelector(".twin-link");
    if (twin) twin.hash = address;
  }, [address]);
  useEffect(() => {
    for (const link of document.querySelectorAll("article li a[href^='#'][href*='=']")) {
      link.addEventListener("click", () => root.querySelector(".x-panel").scrollIntoView());
    }
  }, []);
}

export function Explorer({ engine, map, notes }) {
  const address = useAddress(engine);
  const { state, linked, change } = address;
  const { loaded, shown, waiting, retry } = useNumbers(engine, state);
  const titleOf = (step) => notes.querySelector(`.step-${step} .rubric`).textContent;
  useLinks(addressOf({ ...state, ...linked }));

  return (
    <>
      <Sentences engine={engine} {...address} />
      <EncoderMap map={map} state={state} change={change} />
      <div class="x-panel">
        <Stepper state={state} titleOf={titleOf} change={change} />
        <Notes notes={notes} step={state.step} />
        <div class="x-settings">
          <Place state={state} change={change} />
          <Switches state={state} change={change} />
        </div>
        {retry && (
          <p class="x-problem" role="alert">
            {say("error_numbers")} <button onClick={retry}>{say("retry")}</button>
          </p>
        )}
        <div class="x-stage" aria-busy={waiting}>
          {loaded && <Stage loaded={loaded} state={shown} change={change} />}
        </div>
      </div>
    </>
  );
}
