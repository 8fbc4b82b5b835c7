// The rest of a block: Add & Norm, twice, and the feed-forward network between them.

import { add, length, standardise } from "../numbers.js";
import { fixed, manifest, say, term } from "../page.js";
import { Letter, Sum } from "../parts/Card.jsx";
import { RowStep } from "../parts/RowStep.jsx";

// Each sub-layer's input, what it adds, and the result: the trace's name, and the book's letter.
const FIRST = { from: ["input", "x"], added: ["attention_output", "z"], to: ["middle", "m"] };
const SECOND = { from: ["middle", "m"], added: ["feed_forward_output", "f"], to: ["output", "r"] };

const sumOf = ({ layer }, { from, added }) => add(layer[from[0]], layer[added[0]]);
const nameOf = ({ from, added }) => <Letter is={`${from[1]} + ${added[1]}`} />;

export function NormSum({ name, total, standard, norm, result, column }) {
  const { mu, sigma } = standard;
  const [gamma, beta] = [norm.gamma[column], norm.beta[column]];
  const fraction = `(${fixed(total[column], 4)} − ${term(mu, 4)}) ÷ ${fixed(sigma, 4)}`;
  return (
    <Sum
      name={<Letter is={name} index={column} />}
      work={`${term(gamma)} × ${fraction} + ${term(beta)}`}
      result={fixed(result[column])}
    />
  );
}

const addStep = (join, colour) => (view) => {
  const { layer } = view.side;
  function work({ row, column }) {
    const [from, added] = [row(layer[join.from[0]]), row(layer[join.added[0]])];
    const total = add(from, added);
    return {
      lines: [
        { name: <Letter is={join.from[1]} />, values: from, colour: "token" },
        { name: <Letter is={join.added[1]} />, values: added, colour },
        { name: nameOf(join), values: total, colour: "token" },
      ],
      sums: (
        <>
          <Sum
            work={`${fixed(from[column])} + ${term(added[column])}`}
            result={fixed(total[column])}
          />
          <p class="x-hint">
            {say("lengths", { from: fixed(length(from), 1), added: fixed(length(added), 1) })}
          </p>
        </>
      ),
    };
  }
  return (
    <RowStep
      {...view}
      title="sums"
      rowFirst
      of={(side) => [{ values: sumOf(side, join) }]}
      work={work}
    />
  );
};

const normStep = (join, which) => (view) => {
  const { side } = view;
  const [name, letter] = join.to;
  function work({ row, column }) {
    const [total, result, norm] = [
      row(sumOf(side, join)),
      row(side.layer[name]),
      side.norms[which],
    ];
    const standard = standardise(total, manifest.eps);
    const read = {
      mu: fixed(standard.mu, 4),
      sigma: fixed(standard.sigma, 4),
      gamma: fixed(norm.gamma[column]),
      beta: fixed(norm.beta[column]),
    };
    return {
      lines: [
        { name: nameOf(join), values: total, colour: "token" },
        { name: say("standardised"), values: standard.values, colour: "norm" },
        { name: <Letter is={letter} />, values: result, colour: "token" },
      ],
      sums: (
        <>
          <NormSum name={letter} {...{ total, standard, norm, result, column }} />
          <p class="x-hint">{say("moments", read)}</p>
        </>
      ),
    };
  }
  return (
    <RowStep
      {...view}
      title="normalised"
      rowFirst
      of={({ layer }) => [{ values: layer[name] }]}
      work={work}
    />
  );
};

export const [add1, norm1] = [addStep(FIRST, "mixed"), normStep(FIRST, "norm1")];
export const [add2, norm2] = [addStep(SECOND, "feed-forward"), normStep(SECOND, "norm2")];

export function FeedForward(view) {
  const { layer } = view.side;
  function work({ row, column }) {
    const [before, hidden] = [row(layer.pre_activation), row(layer.hidden)];
    const active = before.filter((value) => value > 0).length;
    return {
      lines: [
        { name: <Letter is="m" />, values: row(layer.middle), colour: "token", apart: true },
        { name: <Letter is="a" />, values: before, colour: "norm" },
        { name: <Letter is="u" />, values: hidden, colour: "feed-forward" },
        {
          name: <Letter is="f" />,
          values: row(layer.feed_forward_output),
          colour: "feed-forward",
          apart: true,
        },
      ],
      sums: (
        <>
          <Sum
            name={<Letter is="u" index={column} />}
            work={`GELU(${fixed(before[column])})`}
            result={fixed(hidden[column])}
          />
          <p class="x-hint">{say("active", { active, count: before.length })}</p>
        </>
      ),
    };
  }
  return (
    <RowStep
      {...view}
      title="hidden"
      rowFirst
      of={({ layer }) => [{ values: layer.hidden }]}
      work={work}
    />
  );
}
