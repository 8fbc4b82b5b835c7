// The book's map of the encoder, as the control that picks a step.

import { useLayoutEffect, useRef } from "preact/hooks";
import { addressOf } from "../address.js";
import { say } from "../page.js";
import { STEPS } from "../steps/index.js";

export function EncoderMap({ map, state, change }) {
  const place = useRef();
  useLayoutEffect(() => place.current.append(map), []);
  useLayoutEffect(() => {
    const order = Object.keys(STEPS);
    for (const link of map.querySelectorAll("a[data-step]")) {
      const { step } = link.dataset;
      link.setAttribute("href", addressOf({ ...state, step }));
      link.ariaCurrent = step === state.step ? "step" : null;
      link.classList.toggle("x-passed", order.indexOf(step) < order.indexOf(state.step));
    }
    for (const label of map.querySelectorAll(".map-block text")) {
      label.textContent = say("map_layer", state);
    }
  });

  // On a phone the map is wider than the screen, and follows the step.
  useLayoutEffect(() => {
    const part = map.querySelector("[aria-current]").getBoundingClientRect();
    const { left, width } = map.getBoundingClientRect();
    map.scrollLeft += part.left + part.width / 2 - left - width / 2;
  }, [state.step]);

  function choose(event) {
    const link = event.target.closest("a[data-step]");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    change({ step: link.dataset.step });
  }

  return <div ref={place} onClick={choose} />;
}
