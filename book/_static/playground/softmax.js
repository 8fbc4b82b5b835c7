// One query's weights as the head widens, with the reader's divisor and with the Transformer's.
playground("softmax", ({ form, say, write, need, update }) => {
  const { width, divisor, again } = form.elements;
  const [chosenChart, scaledChart] = form.querySelectorAll(".try-side");
  let presses = 0;
  again.addEventListener("click", () => {
    presses += 1;
    update();
  });

  /** Draw one chart, and give its largest weight. */
  function drawChart(chart, data, side, draw) {
    const weights = data[side].weights[draw][width.value];
    const bars = chart.querySelector(".try-bars");
    chart.dataset.side = side;
    bars.ariaLabel = say("bars", { weights: weights.map(twoPlaces).join(say("comma")) });
    weights.forEach((weight, key) => {
      bars.children[key].style.setProperty("--value", weight / 1000);
      bars.children[key].firstChild.textContent = twoPlaces(weight);
    });
    const mean = twoPlaces(data[side].largest[width.value]);
    chart.querySelector(".try-mean").textContent = say("mean", { draws: data.draws, mean });
    return twoPlaces(Math.max(...weights));
  }

  return () => {
    const [data] = need("numbers.js");
    if (!data) return;
    const shown = data.raw.weights.length;
    const draw = presses % shown;
    const side = divisor.value;
    const chosen = drawChart(chosenChart, data, side, draw);
    const scaled = drawChart(scaledChart, data, "scaled", draw);
    chosenChart.querySelector("b").textContent = say("yours", { division: say(side) });
    const [first, last] = [0, -1].map((end) => twoPlaces(data[side].largest.at(end)));
    write(form.querySelector(".try-effect"), say(`effect.${side}`, { first, last }));
    return say("reading", { draw: draw + 1, shown, width: width.ariaValueText, chosen, scaled });
  };
});
