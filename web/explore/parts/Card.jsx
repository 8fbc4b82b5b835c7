// A titled part of a step, and a line of arithmetic.

export function Card({ title, aside, kind = "", children }) {
  return (
    <div class={`x-card ${kind}`}>
      <div class="x-card-head">
        <h3>{title}</h3>
        {aside}
      </div>
      {children}
    </div>
  );
}

/** `work` and its `result`, with `name` before them. */
export function Sum({ name, work, result }) {
  return (
    <p class="x-sum" aria-live="polite">
      {name && <span>{name} =</span>} <span>{work} =</span> <b>{result}</b>
    </p>
  );
}

/** One of the book's letters, with an index if it has one. */
export function Letter({ is, index }) {
  return (
    <var>
      {is}
      {index !== undefined && <sub>{index}</sub>}
    </var>
  );
}
