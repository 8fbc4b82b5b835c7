// Choosing a cell of a picture: by pointer, by touch, or with the arrow keys.

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const within = (value, count) => Math.max(0, Math.min(count - 1, Math.floor(value)));

/** The properties of an element that is a grid of `rows` by `columns`, with one cell chosen. */
export function picking({ rows, columns, row, column, label, onPick }) {
  const pick = (down, across) => onPick(within(down, rows), within(across, columns));
  return {
    tabIndex: 0,
    role: "application",
    "aria-label": label,
    onClick({ currentTarget, clientX, clientY }) {
      const box = currentTarget.getBoundingClientRect();
      pick(((clientY - box.top) / box.height) * rows, ((clientX - box.left) / box.width) * columns);
    },
    onKeyDown(event) {
      if (!ARROWS[event.key] || event.altKey) return;
      event.preventDefault();
      const [down, across] = ARROWS[event.key];
      pick(row + down, column + across);
    },
  };
}
