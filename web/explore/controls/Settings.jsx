// The step, the layer and the head in view, and the switches.

import { range } from "d3";
import { manifest, say } from "../page.js";
import { STEPS } from "../steps/index.js";

const ORDER = Object.keys(STEPS);

export function Stepper({ step, titleOf, change }) {
  const at = ORDER.indexOf(step);
  // Not `disabled`, which would drop the keyboard's focus at the last step.
  const move = (to) => ({
    "aria-disabled": !ORDER[to],
    onClick({ currentTarget }) {
      if (ORDER[to]) change({ step: ORDER[to] });
      const panel = currentTarget.closest(".x-panel");
      if (panel.getBoundingClientRect().top < 0) panel.scrollIntoView({ behavior: "instant" });
    },
  });
  return (
    <div class="x-stepper" style={{ "--done": (at + 1) / ORDER.length }}>
      <h2 aria-live="polite">
        <small>
          {at + 1}/{ORDER.length}
        </small>{" "}
        {titleOf(step)}
      </h2>
      <button {...move(at - 1)} aria-label={say("back")}>
        ← <span>{say("back")}</span>
      </button>
      <button {...move(at + 1)} aria-label={say("next")}>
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
