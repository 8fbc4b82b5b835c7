// What the interactive figures share. Their HTML comes from booktools/playground/templates.

/**
 * Show the panel of this kind and, once it is near the screen, redraw it at every input.
 * `setup` returns the function that draws. That calls `need` once, for all its files, and returns
 * the read-out, or nothing while a file is missing.
 */
function playground(kind, setup) {
  const panel = document.getElementById(`try-${kind}`);
  const form = panel.querySelector("form");
  const { folder, version } = panel.dataset;
  const words = JSON.parse(panel.dataset.words);
  const say = (key, values) => words[key].replace(/{(\w+)}/g, (_, name) => values[name]);
  const { need, failed } = panelFiles((name) => `${folder}/${name}?v=${version}`, redraw);

  /** Only a new text is written, or a screen reader would say the old one again. */
  function write(element, text) {
    if (element.textContent !== text) element.textContent = text;
  }

  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  function redraw() {
    for (const slider of form.querySelectorAll("[type=range]")) {
      const value = slider.dataset.values?.split(",")[slider.value] ?? slider.value;
      slider.nextElementSibling.textContent = slider.ariaValueText = value;
    }
    const reading = draw();
    const missing = failed.size ? "failed" : "loading";
    panel.dataset.state = reading ? "ready" : missing;
    write(panel.querySelector("[role=status]"), reading ?? say(missing));
    for (const notice of form.querySelectorAll(".try-notice span")) write(notice, say(missing));
  }

  /** The reader has acted, so a file that failed may be asked for again. */
  function update() {
    failed.clear();
    redraw();
  }

  const draw = setup({ form, say, write, make, need, update });
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault()); // Enter would reload the page
  for (const button of form.querySelectorAll(".try-notice button")) {
    button.addEventListener("click", () => {
      const stage = button.closest(".try-stage"); // keeps the focus, as the button is about to go
      stage.tabIndex = -1;
      stage.focus({ preventScroll: true });
      update();
    });
  }
  panel.hidden = false;
  const watcher = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      watcher.disconnect();
      update();
    },
    { rootMargin: "300px" },
  );
  watcher.observe(panel);
}

/** A weight, which the data holds in thousandths, to two places. */
function twoPlaces(thousandths) {
  return (Math.round(thousandths / 10) / 100).toFixed(2);
}
