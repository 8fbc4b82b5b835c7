// A finger that scrolls the page leaves a slider alone. Chromium moves it at the first touch.
{
  const SIDEWAYS = 10; // pixels that a finger goes along a slider before it counts as dragging
  let touch; // the finger on a slider: where it came down, and the value before and under it

  const listen = (type, listener) => document.addEventListener(type, listener, { capture: true });

  function finish(value) {
    const { slider } = touch;
    touch = undefined;
    if (slider.value === value) return;
    slider.value = value;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  }

  listen("pointerdown", ({ target: slider, pointerType, x, y }) => {
    if (pointerType === "mouse" || slider.type !== "range") return;
    touch = { slider, x, y, before: slider.value, under: slider.value, dragging: false };
  });
  listen("pointermove", ({ x, y }) => {
    if (touch) touch.dragging ||= Math.abs(x - touch.x) > Math.max(SIDEWAYS, Math.abs(y - touch.y));
  });
  listen("input", (event) => {
    if (event.target !== touch?.slider) return;
    touch.under = touch.slider.value;
    if (touch.dragging) return;
    touch.slider.value = touch.before;
    event.stopPropagation();
  });
  listen("pointerup", () => touch && finish(touch.under));
  listen("pointercancel", () => touch && finish(touch.before)); // the page has begun to scroll
}
