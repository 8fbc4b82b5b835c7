"""One seed of one family: make a statement, hand it to the kit, and judge the answer."""

import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from random import Random

from booktools.fuzz import (
    attention,
    equations,
    formulas,
    limits,
    matrices,
    methods,
    programs,
    signs,
    sums,
    thresholds,
)
from booktools.fuzz.arithmetic import Undefined, Unsure
from booktools.fuzz.cases import Case, Finding
from encoder_lib import proof
from encoder_lib.proof import opinion

FAMILIES: dict[str, Callable[[Random], Case]] = {
    family.__name__: family
    for family in (
        equations.algebra,
        equations.branches,
        equations.derivatives,
        sums.sums,
        sums.nested,
        sums.orders,
        sums.expectations,
        methods.induction,
        methods.solutions,
        methods.traps,
        signs.signs,
        signs.inequalities,
        limits.limits,
        matrices.matrices,
        matrices.explicit,
        matrices.sizes,
        programs.code,
        programs.tensors,
        formulas.formulas,
        thresholds.thresholds,
        attention.heads,
    )
}
VERDICTS = ("proved", "refuted", "undecided", "timed out")
GRACE = 10.0  # seconds past the limit, for a busy machine


@dataclass
class Outcome:
    family: str
    seed: int
    second_opinion: bool
    text: str
    verdict: str = "undecided"
    reason: str = ""  # the kit's, when it refuses
    points: int = 0  # at which the oracle had a view
    finding: str = ""

    def __str__(self) -> str:
        switch = "on" if self.second_opinion else "off"
        head = f"--family {self.family} --seed {self.seed} --opinion {switch}"
        return f"{head}\n  {self.text}\n  {self.verdict}: {self.finding or self.reason}"


def make(family: str, seed: int) -> Case:
    rng = Random(f"{family} {seed}")
    for _ in range(100):
        try:
            return FAMILIES[family](rng)
        except (
            TypeError,
            ValueError,
            IndexError,
            ArithmeticError,
            Unsure,
            proof.NotProved,
        ) as error:
            failure = error  # SymPy will not write Max(I, 0), nor torch run every program
    raise RuntimeError(f"The family {family} makes no statement") from failure


def attempt(
    family: str,
    seed: int,
    second_opinion: bool,
    seconds: float,
    announce: Callable[[str], None] = lambda _: None,
) -> Outcome:
    """`announce` hears the statement before the kit does, and "" when the kit has answered."""
    with warnings.catch_warnings(action="ignore"):
        case = make(family, seed)
        outcome = Outcome(family, seed, second_opinion, case.text)
        announce(case.text)
        start, result = time.monotonic(), None
        try:
            with (
                proof.time_limit(seconds),
                nullcontext() if second_opinion else opinion.switched_off(),
            ):
                result = case.call()
        except proof.NotProved as refusal:
            result, outcome.reason = refusal.counterexample, str(refusal)
            if outcome.reason.startswith("Could not decide within"):
                outcome.verdict = "timed out"
            elif (cause := refusal.__cause__) and _is_crash(refusal, cause):
                outcome.finding = _crash(cause)
        except Exception as error:
            outcome.finding = _crash(error)
        announce("")
        # A case calls the kit up to three times.
        if (taken := time.monotonic() - start) > 3 * seconds + GRACE:
            outcome.finding = f"it took {taken:.0f} seconds, with a limit of {seconds:g}"
        if result is not None:
            _judge(case, result, outcome)
    return outcome


def _judge(case: Case, result: object, outcome: Outcome) -> None:
    refuted = isinstance(result, proof.Refutation)
    outcome.verdict = "refuted" if refuted else "proved"
    try:
        outcome.points = (case.judge_refutation if refuted else case.judge_proof)(result)
    except (Finding, Undefined) as finding:
        outcome.finding = str(finding)
    except Unsure:
        outcome.points = 0


def _is_crash(refusal: Exception, cause: BaseException) -> bool:
    return str(refusal).startswith(f"Could not decide: {type(cause).__name__}")


def _crash(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    last = [frame for frame in frames if "encoder_lib" in frame.filename][-1:] or frames[-1:]
    place = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in last)
    return f"a crash at {place}: {type(error).__name__}: {error}"
