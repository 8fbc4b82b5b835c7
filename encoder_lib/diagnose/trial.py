"""Tries a function: on the usual inputs, and if it passes, on harder ones and then on symbols."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from encoder_lib.diagnose import fragility, locating
from encoder_lib.diagnose.binding import Bound, Function, bindings
from encoder_lib.diagnose.calling import Run, converted, run_both_ways, run_on
from encoder_lib.diagnose.catalogue import HINTS, VARIANTS
from encoder_lib.diagnose.example import find_example
from encoder_lib.diagnose.harder import harder_probes
from encoder_lib.diagnose.isolation import isolated
from encoder_lib.diagnose.libraries import LIBRARY
from encoder_lib.diagnose.matching import TOLERANCE, Explanation, Results, agrees, distance, fitting
from encoder_lib.diagnose.parts import PARTS
from encoder_lib.diagnose.probes import Probe
from encoder_lib.diagnose.problems import Problem, problem
from encoder_lib.diagnose.report import Report
from encoder_lib.diagnose.tracing import OutOfLines, rationed
from encoder_lib.messages import text

PROOF_SECONDS = 2.5
HARDER_LINES = 100_000  # of Python, for all the harder inputs: about a second of loops over tensors


@dataclass(frozen=True)
class Attempt:
    """One way to call the function, on the library's arrays that suit it best."""

    part: str
    function: Bound
    run: Run
    fits: list[Explanation]
    notes: list[str]
    in_torch: bool = False

    @property
    def sound(self) -> bool:
        return bool(self.fits) and VARIANTS.keys() >= set(self.fits[0].ids)


def try_function(
    part: str, function: Function, proof_seconds: float | None = PROOF_SECONDS
) -> tuple[Report, Function]:
    """The report, and the function as it was called. With no `proof_seconds`, no proof is tried."""
    probes = PARTS[part].probes()
    ways = bindings(function, list(probes[0].arguments))
    if isinstance(ways, Problem):
        return Report(part, "unchecked", problem=ways), function
    with isolated():
        attempt = _attempt(part, ways[0], probes)
        for way in ways[1:]:
            if _names_needed(attempt.fits):
                other = _attempt(part, way, probes)
                attempt = min(attempt, other, key=lambda each: _names_needed(each.fits))
        if attempt.run.problem:
            report = _stopped(attempt, attempt.run)
        elif not attempt.sound:
            report = _explained(attempt)
        else:
            report = _tried_further(attempt, proof_seconds)
    if (order := attempt.function.order) != sorted(order):
        names = ", ".join(list(probes[0].arguments)[place] for place in order)
        report = replace(report, notes=[text("diagnose.note.order", order=names), *report.notes])
    return report, attempt.function


def _names_needed(fits: list[Explanation]) -> float:
    return len(fits[0].ids) if fits else np.inf


def _attempt(part: str, function: Bound, probes: list[Probe]) -> Attempt:
    """The same line can mean two things: `x.var()` divides by n in NumPy and by n − 1 in torch."""
    runs = run_both_ways(part, function, probes)
    complete = [run for run in runs if not run.problem]
    if not complete:
        return Attempt(part, function, min(runs, key=lambda run: bool(run.progress)), [], [])
    differ = len(complete) == 2 and not _agree(*complete)
    explained = [(fitting(part, run.results), run) for run in complete[: 1 + differ]]
    fits, run = min(explained, key=lambda pair: _names_needed(pair[0]))
    notes = [text(f"diagnose.note.only-{run.library}")] if differ else []
    in_torch = run.gave_tensor and (
        all(each.gave_tensor for each in complete) or _stays_in_torch(function, probes[0], run)
    )
    return Attempt(part, function, run, fits, notes, in_torch)


def _stays_in_torch(function: Bound, probe: Probe, run: Run) -> bool:
    from encoder_lib.diagnose.on_tensors import hands_to_numpy

    return not hands_to_numpy(function, converted(probe.arguments.values(), run.arrays))


def _agree(first: Run, second: Run) -> bool:
    return all(
        a.shape == b.shape and distance(a, b).max() <= TOLERANCE
        for (_, a), (_, b) in zip(first.results, second.results, strict=False)
    )


def _explained(attempt: Attempt) -> Report:
    """The report on the usual inputs."""
    part, function, run, fits = attempt.part, attempt.function, attempt.run, attempt.fits
    if not fits:
        return _unnamed(attempt, run.results)
    ids = fits[0].ids
    return Report(
        part,
        "wrong" if not attempt.sound else "variant" if ids else "correct",
        causes=[name for name in ids if name not in HINTS],
        hints=[name for name in ids if name in HINTS],
        alternatives=[list(other.ids) for other in fits[1:]],
        notes=attempt.notes,
        example=find_example(part, run.results),
        printed=run.printed,
        arrays=run.arrays,
        lines=locating.named_lines(part, function, run.arrays, fits[0]) if ids else {},
    )


def _unnamed(attempt: Attempt, results: Results) -> Report:
    part, run = attempt.part, attempt.run
    formula = attempt.fits[0].formula if attempt.fits else PARTS[part].formula
    failed = (probe for probe, result in results if not agrees(formula, probe, result))
    probe = next(failed, results[0][0])
    finite = all(np.isfinite(result).all() for _, result in results)
    trait = probe.trait and text(f"diagnose.trait.{probe.trait}", sizes=probe.sizes())
    return Report(
        part,
        "wrong",
        problem=None if finite else problem("nan"),
        notes=attempt.notes,
        example=find_example(part, results),
        printed=run.printed,
        arrays=run.arrays,
        lines=locating.unnamed_line(part, attempt.function, run.arrays, probe, formula),
        details={"": trait} if trait else {},
    )


def _stopped(attempt: Attempt, run: Run) -> Report:
    """A function that raised is unchecked. One that returned the wrong thing is wrong."""
    part, probe, found = attempt.part, run.stopped_at, run.problem
    assert probe and found
    if found.kind in ("unwritten", "needs-torch"):
        return Report(part, "unchecked", problem=found)
    given = "numbers" if part == "positional_encoding" else run.library
    notes = [text(f"diagnose.note.given-{given}", inputs=probe.sizes())]
    if attempt.run.results:
        notes.append(text("diagnose.note.one-size", inputs=attempt.run.results[0][0].sizes()))
    if run.progress:
        if found.kind == "exception":
            notes.append(text("diagnose.note.limit" if attempt.sound else "diagnose.note.raised"))
            lacks_a_name = "NameError" in found.message  # one of torch's is "needs-torch"
            if not (LIBRARY.has_torch or attempt.run.results or lacks_a_name):
                notes.append(text("diagnose.note.no-torch"))
        return Report(part, "unchecked", problem=found, notes=notes, printed=run.printed)
    if found.kind == "random":
        lines = locating.unnamed_line(
            part, attempt.function, run.arrays, probe, PARTS[part].formula
        )
    else:
        lines = locating.return_line(attempt.function, run.arrays, probe)
    return Report(part, "wrong", problem=found, notes=notes, printed=run.printed, lines=lines)


def _tried_further(attempt: Attempt, proof_seconds: float | None) -> Report:
    part, function, arrays = attempt.part, attempt.function, attempt.run.arrays
    formula, report = attempt.fits[0].formula, _explained(attempt)
    try:
        if failure := _failure_on(attempt, harder_probes(part)):
            return failure
    except OutOfLines:
        report = replace(report, notes=[*report.notes, text("diagnose.note.loops")])
    huge = fragility.on_huge_scores(part, function, arrays)
    if huge and not agrees(formula, *huge[0]):
        return _unnamed(attempt, huge)
    warnings = fragility.warnings(part, function, arrays, formula, attempt.in_torch)
    if huge is None:
        warnings.insert(0, "softmax-overflows")
    elif fragility.shares_one_shift(part, function, arrays, formula):
        warnings.insert(0, "softmax-shift-shared")
    report = replace(report, warnings=warnings)
    if report.verdict == "correct" and attempt.in_torch and proof_seconds:
        return _with_proof(attempt, report, proof_seconds)
    return report


def _failure_on(attempt: Attempt, probes: Iterable[Probe]) -> Report | None:
    """The report on the first of these that it gets wrong, or else on the first that it refuses."""
    function, refused = rationed(attempt.function, HARDER_LINES), None
    try:
        for probe in probes:
            run = run_on(attempt.part, function, [probe], attempt.run.arrays, twice=False)
            if run.progress:
                refused = refused or _stopped(attempt, run)
            elif run.problem:
                return _stopped(attempt, run)
            elif run.results and not agrees(attempt.fits[0].formula, *run.results[0]):
                return _unnamed(attempt, run.results)
    except OutOfLines:
        if not refused:
            raise
    return refused


def _with_proof(attempt: Attempt, report: Report, seconds: float) -> Report:
    from encoder_lib.diagnose.proving import prove  # this loads SymPy, which takes a while

    outcome = prove(attempt.part, attempt.function, attempt.run.arrays, seconds)
    if outcome.proved:
        return replace(report, proved=True, conditions=outcome.conditions)
    suspects = outcome.suspects
    if "fails-on-one" in report.warnings:  # the kit's points have sizes of 1 wherever they can
        suspects = [probe for probe in suspects if probe.trait != "refuted"]
    try:
        failure = _failure_on(attempt, suspects)
    except OutOfLines:
        return report
    # To refuse a size beyond all those of the test inputs is no fault.
    return failure if failure and failure.verdict == "wrong" else report
