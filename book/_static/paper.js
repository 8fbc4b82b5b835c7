// While a page is printed it is light, and its folds are open, but for those that hold code.

{
  const root = document.documentElement;
  let opened = [];
  let printing = false;

  function toPaper() {
    root.dataset.theme = "light";
    for (const fold of document.querySelectorAll("article details:not([open], .code, .hide)")) {
      fold.open = true;
      opened.push(fold);
    }
  }

  function toScreen() {
    const { mode } = root.dataset;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = mode === "auto" ? system : mode;
    for (const fold of opened) fold.open = false;
    opened = [];
  }

  addEventListener("beforeprint", () => {
    printing = true;
    toPaper();
  });
  addEventListener("afterprint", () => {
    printing = false;
    toScreen();
  });
  // A browser's tools show the page as on paper with neither of those events.
  matchMedia("print").addEventListener("change", ({ matches }) => {
    if (!printing) (matches ? toPaper : toScreen)();
  });
}
