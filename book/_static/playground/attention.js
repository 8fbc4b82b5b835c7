// One token's weights in one head, above an overview of all the heads.
playground("attention", ({ form, say, write, make, need, update }) => {
  const fields = form.elements;
  const row = form.querySelector(".try-tokens");
  const grid = form.querySelector(".try-heads");
  const swaps = form.querySelector(".try-swaps");
  let shown; // the sentence that the controls were made for
  const picks = {}; // the query and the key, each as its place among the tokens it was picked from

  form.addEventListener("change", ({ target: { name, value } }) => {
    if (!(name in picks)) return;
    picks[name] = { tokens: shown.tokens, place: Number(value) };
    write(swaps, "");
  });

  /** Where a pick is in another sentence: the same word, or the one word that has replaced it. */
  function counterpart({ tokens: from, place }, tokens) {
    const placesIn = (list) => [...list.keys()].filter((i) => list[i] === from[place]);
    const same = placesIn(tokens);
    if (same.length) return same[placesIn(from).indexOf(place)] ?? same.at(-1);
    const othersAgree = tokens.every((token, i) => i === place || token === from[i]);
    return othersAgree && tokens.length === from.length ? place : undefined;
  }

  const unspoken = (tag, ...children) => make(tag, { ariaHidden: "true" }, ...children);

  /** A radio button. What is written on it, its label also says. */
  function choice(name, value, ...children) {
    const radio = make("input", { type: "radio", name, value });
    return make("label", {}, radio, unspoken("small"), ...children);
  }

  function makeHeads({ weights, head }) {
    const heading = (text) => unspoken("span", text);
    const width = weights[0].length;
    grid.style.setProperty("--heads", width);
    grid.append(heading(""), ...weights[0].map((_, h) => heading(h)));
    weights.forEach((heads, layer) => {
      const cells = [heading(layer), ...heads.map((_, h) => choice("head", layer * width + h))];
      for (const cell of cells) cell.style.order = weights.length - layer; // as in the stills, 0 is lowest
      grid.append(...cells);
    });
    fields.head.value = head;
    grid.addEventListener("keydown", (event) => {
      const step = { ArrowUp: width, ArrowDown: -width }[event.key];
      if (!step) return;
      event.preventDefault();
      const next = fields.head[Number(fields.head.value) + step];
      if (!next) return;
      next.checked = true;
      next.focus();
      update();
    });
  }

  function makeTokens(sentence) {
    const { tokens } = sentence;
    row.replaceChildren(
      ...tokens.map((token, i) => choice("query", i, make("i"), unspoken("span", token))),
    );
    fields.key.replaceChildren(...tokens.map((token, i) => new Option(token, i)));
    const notes = new Set();
    for (const name of ["query", "key"]) {
      const pick = (picks[name] ??= { tokens, place: sentence[name] });
      const place = counterpart(pick, tokens) ?? sentence[name];
      const [picked, token] = [pick.tokens[pick.place], tokens[place]];
      fields[name].value = place;
      if (token !== picked) notes.add(say("swapped", { picked, token }));
    }
    write(swaps, [...notes].join(" "));
  }

  function fill(radio, name, weight) {
    radio.ariaLabel = `${name}: ${twoPlaces(weight)}`;
    radio.nextElementSibling.textContent = twoPlaces(weight).replace(/^0/, "").replace("1.00", "1");
    radio.parentElement.style.setProperty("--value", weight / 1000);
    radio.parentElement.classList.toggle("faint", weight < 50);
  }

  return () => {
    const [sentence] = need(`${fields.sentence.value}.js`);
    if (!sentence) return;
    if (!shown) makeHeads(sentence);
    if (shown !== sentence) makeTokens(sentence);
    shown = sentence;

    const { tokens } = sentence;
    const [query, key, chosen] = [fields.query.value, fields.key.value, fields.head.value];
    const heads = sentence.weights.flatMap((heads, layer) =>
      heads.map((table, head) => ({ place: say("place", { layer, head }), weights: table[query] })),
    );
    heads.forEach(({ place, weights }, i) => fill(fields.head[i], place, weights[key]));
    const { place, weights } = heads[chosen];
    tokens.forEach((token, i) => {
      fill(fields.query[i], token, weights[i]);
      row.children[i].classList.toggle("sought", i === Number(key));
    });

    const largest = [...weights.keys()].sort((a, b) => weights[b] - weights[a]).slice(0, 3);
    const shares = largest.map((i) =>
      say("share", { token: tokens[i], weight: twoPlaces(weights[i]) }),
    );
    return say("reading", { place, query: tokens[query], shares: shares.join(say("comma")) });
  };
});
