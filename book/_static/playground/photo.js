// What one cell of a photograph attends to. A head's image holds every cell's map, as a tile.
playground("photo", ({ form, say, make, need, update }) => {
  const fields = form.elements;
  const canvas = form.querySelector("canvas");
  const { width: columns, height: rows } = canvas;
  const photoStage = form.querySelector(".try-stage");
  const boxes = form.querySelector(".try-boxes");

  for (const picture of form.querySelectorAll(".try-picture")) {
    const point = (event) => {
      const box = picture.getBoundingClientRect();
      // The sliders keep a value within its limits.
      fields.row.value = Math.ceil(((event.clientY - box.top) / box.height) * rows);
      fields.column.value = Math.ceil(((event.clientX - box.left) / box.width) * columns);
      update();
    };
    picture.addEventListener("click", point);
    picture.addEventListener("pointermove", (event) => {
      if (event.buttons && event.pointerType === "mouse") point(event); // a finger is scrolling
    });
  }

  /** A detected object. Its sides are fractions of the photograph. */
  function makeBox({ label, score, box: [left, top, right, bottom] }) {
    const cell = (fraction, cells) => Math.max(1, Math.ceil(fraction * cells));
    const where = say("box", {
      top: cell(top, rows),
      bottom: cell(bottom, rows),
      left: cell(left, columns),
      right: cell(right, columns),
    });
    const tag = make("b", {}, `${say(`label.${label}`)} ${score.toFixed(3)}`);
    const item = make("li", {}, tag, make("span", { className: "visually-hidden" }, where));
    item.style.inset = [top, 1 - right, 1 - bottom, left].map((side) => `${100 * side}%`).join(" ");
    item.classList.toggle("wide", right - left > 0.9);
    return item;
  }

  function showPhoto({ palette, objects }, photo) {
    form.style.setProperty("--photo", `url("${photo.src}")`);
    form.style.setProperty("--palette", palette.map((colour) => `rgb(${colour})`).join());
    boxes.append(...objects.map(makeBox));
    photoStage.classList.add("complete");
  }

  return () => {
    const [layer, head] = [fields.layer.value, fields.head.value];
    const [row, column] = [fields.row.valueAsNumber, fields.column.valueAsNumber];
    form.style.setProperty("--x", `${(100 * (column - 0.5)) / columns}%`);
    form.style.setProperty("--y", `${(100 * (row - 0.5)) / rows}%`);
    boxes.hidden = !fields.boxes.checked;

    const name = head === "mean" ? layer : `${layer}-${head}`;
    const files = need("numbers.js", "photo.jpg", `${name}.png`, `${name}.js`);
    const [data, photo, tiles, peaks] = files;
    if (data && photo && !photoStage.matches(".complete")) showPhoto(data, photo);
    if (!files.every(Boolean)) return;
    canvas.getContext("2d").drawImage(tiles, (1 - column) * columns, (1 - row) * rows);

    const favourite = peaks.favourite[row - 1][column - 1];
    const [down, across] = [Math.floor(favourite / columns) + 1, (favourite % columns) + 1];
    const times = (peaks.tenths[row - 1][column - 1] / 10).toFixed(1);
    const heads = head === "mean" ? say("all_heads") : say("one_head", { head });
    return say("reading", { layer, heads, row, column, down, across, times });
  };
});
