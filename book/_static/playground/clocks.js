// Each pair of the encoding as a hand, at pos and at pos + k.
playground("clocks", ({ form, say, need }) => {
  const degrees = (radians) => (radians * 180) / Math.PI;
  const digits = (value) => value.toFixed(2).replace("-0.00", "0.00").replace("-", "−");

  /** Draw one clock, and give the angle between its hands. */
  function drawClock(clock, omega, positions) {
    const part = (selector) => clock.querySelector(selector);
    const [[x0, y0], [x1, y1]] = Object.entries(positions).map(([hand, pos]) => {
      const pair = [Math.sin(omega * pos), Math.cos(omega * pos)];
      part(`path.${hand}`).setAttribute("transform", `rotate(${degrees(omega * pos)})`);
      part(`small.${hand}`).textContent = `(${pair.map(digits).join(", ")})`;
      return pair;
    });
    // Measured from the two pairs, clockwise, so that k does not come into it.
    const turn = (degrees(Math.atan2(y0 * x1 - x0 * y1, x0 * x1 + y0 * y1)) + 360) % 360;
    const angle = `${Math.round(turn)}°`;
    part(".swept").setAttribute(
      "d",
      `M0 0L${x0} ${-y0}A1 1 0 ${Number(turn > 180)} 1 ${x1} ${-y1}Z`,
    );
    part(".omega").textContent = Number(omega.toPrecision(2));
    part(".turn").textContent = say("turn", { angle });
    return angle;
  }

  return () => {
    const [data] = need("numbers.js");
    if (!data) return;
    const pos = form.elements.pos.valueAsNumber;
    const end = pos + form.elements.k.valueAsNumber;
    const clocks = form.querySelectorAll(".try-clock");
    const angles = data.omega.map((omega, i) =>
      drawClock(clocks[i], omega, { before: pos, after: end }),
    );
    return say("reading", { pos, end, angles: angles.join(say("comma")) });
  };
});
