"""The warnings: what a function that gives the right numbers may still get wrong in use."""

from contextlib import redirect_stdout
from typing import Any

import numpy as np

from encoder_lib.diagnose.binding import Function
from encoder_lib.diagnose.calling import converted, numbers, run_on
from encoder_lib.diagnose.formulas import Array, Formula
from encoder_lib.diagnose.harder import ATTENDING, with_scores
from encoder_lib.diagnose.isolation import Printed
from encoder_lib.diagnose.matching import TOLERANCE, Results, agrees
from encoder_lib.diagnose.probes import Probe, sized

# exp overflows on the first even in float64. The gap is so wide that rounding moves no weight.
HUGE_SCORES = (1000, 900, -1000)
LOW_SCORES = (-500, -500, -500)  # below a fill of −20 or −100, and far above one of −1e4


def on_huge_scores(part: str, function: Function, arrays: str) -> Results | None:
    """The result, to be judged like any other; None if the softmax overflowed."""
    if part not in ATTENDING:
        return []
    probe = with_scores(part, HUGE_SCORES)
    result = _result(part, function, arrays, probe)
    if result is None or not np.isfinite(result).all():
        return None
    # ∞/∞ may have been tidied to 0.
    return [(probe, result)] if result[_real(probe)].any(axis=-1).all() else None


def shares_one_shift(part: str, function: Function, arrays: str, formula: Formula) -> bool:
    """Whether one query's huge scores spoil the others', for a softmax that does not overflow."""
    if part not in ATTENDING:
        return False
    probe = with_scores(part, HUGE_SCORES)
    asking = probe.arguments["x" if part == "multi_head" else "q"][..., 0]
    asking[0, 1:] = asking[1:] = 0
    result = _result(part, function, arrays, probe)
    return result is None or not agrees(formula, probe, result)


def warnings(
    part: str, function: Function, arrays: str, formula: Formula, in_torch: bool
) -> list[str]:
    """All but the two about huge scores."""
    with redirect_stdout(Printed()):
        found = {
            "mask-fill-small": part == "masked_attention" and _leaks(part, function, arrays),
            "changes-its-input": _changes_its_input(part, function, arrays),
            "fails-on-one": _fails_on_one(part, function, arrays, formula),
            "no-gradient": in_torch and _stops_a_gradient(part, function, arrays),
        }
    return [name for name, present in found.items() if present]


def _result(part: str, function: Function, arrays: str, probe: Probe) -> Array | None:
    run = run_on(part, function, [probe], arrays, twice=False)
    return run.results[0][1] if run.results else None


def _stops_a_gradient(part: str, function: Function, arrays: str) -> bool:
    from encoder_lib.diagnose.on_tensors import stops_a_gradient

    return stops_a_gradient(part, function, arrays)


def _real(probe: Probe) -> Any:
    return ~probe.arguments["padding"] if "padding" in probe.arguments else ...


def _leaks(part: str, function: Function, arrays: str) -> bool:
    """Whether the values of padded tokens reach real ones, once every real score is low."""
    probe = with_scores(part, LOW_SCORES).but(padding=np.tile(np.arange(5) >= 3, (2, 1)))
    moved = probe.but(v=probe.arguments["v"] + probe.arguments["padding"][..., None])
    before, after = (_result(part, function, arrays, each) for each in (probe, moved))
    if before is None or after is None:
        return False
    return bool((abs(after - before)[_real(probe)] > TOLERANCE).any())


def _changes_its_input(part: str, function: Function, arrays: str) -> bool:
    originals = list(sized(part).arguments.values())
    given = converted(originals, arrays)
    before = {k: numbers(given[k]) for k, a in enumerate(originals) if isinstance(a, np.ndarray)}
    try:
        function(*given)
    except (Exception, SystemExit):
        return False
    return any(not np.array_equal(numbers(given[k]), array) for k, array in before.items())


def _fails_on_one(part: str, function: Function, arrays: str, formula: Formula) -> bool:
    for probe in (sized(part, batch=1), sized(part, tokens=1)):
        result = _result(part, function, arrays, probe)
        if result is None or not agrees(formula, probe, result):
            return True
    return False
