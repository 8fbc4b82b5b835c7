// The step, the layer and the head in view, and the switches.

import { range } from "d3";
import { manifest, say } from "../page.js";
import { STEPS } from "../steps/index.js";

const ORDER = Object.keys(STEPS);

export function Stepper({ state, titleOf, change }) {
  const at = ORDER.indexOf(state.step);
  const [before, after] = [ORDER[at - 1], ORDER[at + 1]];
  // Not `disabled`, which would drop the keyboard's focus at the last step.
  const move = (changes) => ({
    "aria-disabled": !changes,
    onClick({ currentTarget }) {
      if (changes) change(changes);
      const panel = currentTarget.closest(".x-panel");
      if (panel.getBoundingClientRect().top < 0) panel.scrollIntoView({ behavior: "instant" });
    },
  });
  const layer = state.layer + 1;
  const loop =
    state.step === "norm2" && layer < manifest.layers
      ? [{ step: "qkv", layer }, say("next_layer", { layer })]
      : [before && { step: ORDER[0] }, say("start")];
  return (
    <div class="x-stepper" style={{ "--done": (at + 1) / ORDER.length }}>
      <h2 aria-live="polite">
        <small>
          {at + 1}/{ORDER.length}
        </small>{" "}
        {titleOf(state.step)}
      </h2>
      <button {...move(loop[0])} class="x-loop" aria-label={loop[1]} title={loop[1]}>
        ↺ <span>{loop[1]}</span>
      </button>
      <button {...move(before && { step: before })} aria-label={say("back")}>
        ← <span>{say("back")}</span>
      </button>
      <button
        {...move(after && { step: after, ...STEPS[after].onward?.(state) })}
        aria-label={say("next")}
      >
        <span>{say("next")}</span> →
      </button>
    </div>
  );
}

function Choice({ name, count, state, change }) {
  return (
    <div class="x-choice" role="radiogroup" aria-label={say(name)}>
      <span aria-hidden="true">{say(name)}</span>
      {range(count).map((i) => (
        <label>
          <input
            type="radio"
            name={name}
            checked={state[name] === i}
            onChange={() => change({ [name]: i })}
          />
          {i}
        </label>
      ))}
    </div>
  );
}

export function Place({ state, change }) {
  const counts = { layer: manifest.layers, head: manifest.heads };
  return STEPS[state.step].needs.map((name) => (
    <Choice key={name} name={name} count={counts[name]} state={state} change={change} />
  ));
}

export function Switches({ state, change }) {
  const one = (name, inverted = false) => (
    <label class={`x-switch-${name}`}>
      <input
        type="checkbox"
        role="switch"
        checked={state[name] !== inverted}
        onChange={() => change({ [name]: !state[name] })}
      />
      {say(name)}
    </label>
  );
  return (
    <div class="x-switches">
      {one("positions")}
      {one("scaling")}
      {one("markers", true)}
    </div>
  );
}
