// What a text is indexed or sought by. Each of the glossary's names for a thing gives the same term.
import { pieces, stem } from "./pieces.js";

/** Words that say how a thing is asked for, and not which thing. */
const ASKING = new Set(
  `a about an and are as at be between by can could did do does doesn don explain explained for from
  get has have how i if in into is it its just me mean meaning my need of on or please really s should
  so t than that the their them there they this to use used using vs was we what whats when where
  which will with work would you your
  的 了 吗 呢 啊 吧 是 在 里 中 和 与 跟 或 还 就 都 也 要 会 能 有 个 把 被 给 对 用 做 为 啥 咋 我 你 它
  这 那 么 到底 究竟 什么 怎么 怎样 怎么样 如何 哪 哪个 哪些 哪里 还是 一个 这个 那个 我的 我们 可以 需要
  应该 意思 是什么 是不是 有没有 请问 一下 而 以及 时候 进行 使用 回事 理解 机制 中的 里的 里面 是否
  到 得 着 很 太 才 再 先 能不能 会不会 要不要 什么样 一些 东西 一般 具体`
    .split(/\s+/)
    .map((word) => stem(word)),
);
/** Ways of asking that do choose between sections. They are read as the glossary's names are. */
const MANNERS = [
  "why reason 为什么 为啥 为何 原因",
  "difference vs versus compare 区别 不同 差别 差异 对比",
  "without remove 去掉 没有 不加 不用 删掉",
  "purpose role 作用 用处 干嘛",
].map((words) => words.split(" "));
/** How much a term says, beside a word's 1. */
const WEIGHT = {
  inName: 0.2,
  acrossWords: 0.3,
  character: 0.2,
  lone: 0.5,
  manner: 0.6,
  identifier: 2,
};

/** The least weight of a term that stands for a whole word. */
export const WORD = 0.5;

export const isManner = (term) => term[0] === "?";
const key = (run) => run.map(({ form }) => form).join("");

/** Gives a function from a text to its terms: `{ term, weight, start, end }`, in the text's order. */
export function reader(glossary) {
  const names = new Map(); // "" for a mere beginning of one
  [...glossary.map(({ names }) => names), ...MANNERS].forEach((list, number) => {
    for (const name of list.map((name) => key(pieces(name)))) {
      for (let size = 1; size < name.length; size++)
        if (!names.has(name.slice(0, size))) names.set(name.slice(0, size), "");
      names.set(name, `${number < glossary.length ? "@" : "?"}${number}`);
    }
  });

  /** The longest name that starts at a piece, and how many pieces it takes. */
  function nameAt(all, at, most = all.length - at) {
    let [found, joined] = [undefined, ""];
    for (let size = 1; size <= most && names.has((joined += all[at + size - 1].form)); size++) {
      // A name of one character, such as 值, is also a part of many other words.
      const inWord = joined.length === 1 && !(all[at].breaks && all[at + 1]?.breaks !== false);
      if (names.get(joined) && !inWord) found = { name: names.get(joined), size };
    }
    return found;
  }

  /** The pieces in runs: a name, or else a word. */
  function* runs(all) {
    for (let at = 0; at < all.length;) {
      let { name, size } = nameAt(all, at) ?? { size: 1 };
      while (!name && all[at + size]?.breaks === false && !nameAt(all, at + size)) size++;
      yield { name, run: all.slice(at, (at += size)) };
    }
  }

  return (text) => {
    const terms = [];
    const add = (term, weight, first, last = first) =>
      terms.push({ term, weight, start: first.start, end: last.end });
    let before; // the last piece, which may make a Chinese word with the next
    for (const { name, run } of runs(pieces(text))) {
      if (name) add(name, isManner(name) ? WEIGHT.manner : 1, run[0], run.at(-1));
      if (name ? isManner(name) : ASKING.has(key(run))) continue;
      const share = (name ? WEIGHT.inName : 1) / (run[0].han ? Math.max(1, run.length - 1) : 1);
      run.forEach((piece, at) => {
        const inner = name && nameAt(run, at, run.length - Math.max(at, 1));
        if (inner) add(inner.name, WEIGHT.inName, piece, run[at + inner.size - 1]);
        const alone = run.length === 1 ? WEIGHT.lone : WEIGHT.character;
        if (!ASKING.has(piece.form)) add(piece.form, share * (piece.han ? alone : 1), piece);
        // Dictionaries cut technical Chinese unevenly, so each pair of characters is a term.
        if (piece.han && before?.han && before.end === piece.start)
          add(before.form + piece.form, at ? share : WEIGHT.acrossWords, before, piece);
        if (before?.end === piece.start - 1 && text[before.end] === "_")
          add(`${before.form}_${piece.form}`, WEIGHT.identifier, before, piece);
        before = piece;
      });
    }
    return terms;
  };
}

export const isAsking = (word) => ASKING.has(stem(word));
