"""Calls the reader's function on torch tensors or NumPy arrays, and reads what it returns."""

import inspect
import traceback
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from encoder_lib.diagnose.binding import Bound, Function
from encoder_lib.diagnose.formulas import Array, Step
from encoder_lib.diagnose.isolation import Printed
from encoder_lib.diagnose.libraries import LIBRARY
from encoder_lib.diagnose.matching import TOLERANCE, Results, distance
from encoder_lib.diagnose.probes import Probe
from encoder_lib.diagnose.problems import Problem, from_exception, problem, shorten

TORCH_NAMES = ("torch", "nn", "F")


@dataclass
class Run:
    """A function's results on one library's arrays, up to the probe at which a problem arose."""

    arrays: str  # "torch.float64", "torch.float32" or "numpy"
    results: Results = field(default_factory=list)
    problem: Problem | None = None
    stopped_at: Probe | None = None
    progress: tuple[int, ...] = ()  # how far into the function an exception came
    printed: str = ""
    gave_tensor: bool = False

    @property
    def library(self) -> str:
        return self.arrays.partition(".")[0]


class Unusable(Exception):
    """The function returned something other than an array of the right shape."""


def run_both_ways(part: str, function: Bound, probes: list[Probe]) -> list[Run]:
    """A run on torch and one on NumPy, the library that the function seems written for first."""
    if not LIBRARY.has_torch:
        return [run_on(part, function, probes, "numpy")]
    on_torch = run_on(part, function, probes, "torch.float64")
    if on_torch.progress:  # layers built inside are float32, and refuse float64
        single = run_on(part, function, probes, "torch.float32")
        on_torch = max(single, on_torch, key=_reach)
    runs = [on_torch, run_on(part, function, probes, "numpy")]
    used = _libraries_used(function.function)
    if "torch" in used:
        return runs
    return runs[::-1] if "numpy" in used else sorted(runs, key=_reach, reverse=True)


def _reach(run: Run) -> tuple[int, bool, tuple[int, ...]]:
    return len(run.results), not run.progress, run.progress


def _libraries_used(function: Function) -> set[str]:
    """Of two runs that fare equally, this picks the one to report. It never changes a verdict."""
    try:
        names = inspect.getclosurevars(function)
    except (TypeError, ValueError):
        return set()
    modules = map(inspect.getmodule, (*names.globals.values(), *names.nonlocals.values()))
    return {module.__name__.partition(".")[0] for module in modules if module}


def run_on(
    part: str, function: Function, probes: Iterable[Probe], arrays: str, twice: bool = True
) -> Run:
    """Each probe is given `twice` to see whether the function is random."""
    run = Run(arrays)

    def call_on(probe: Probe) -> Array:
        printed, shape = Printed(), result_shape(part, probe)
        try:
            with redirect_stdout(printed):
                returned = function(*converted(probe.arguments.values(), arrays))
        finally:
            run.printed = run.printed or shorten(printed.getvalue().rstrip())
        result = output_in(returned, shape)
        run.gave_tensor = LIBRARY.is_tensor(result)
        return numbers(result).reshape(shape)

    for probe in probes:
        try:
            result = call_on(probe)
            if twice and not probe.optional and distance(call_on(probe), result).max() > TOLERANCE:
                raise Unusable(problem("random"))
        except (Exception, SystemExit) as error:
            if probe.optional:
                continue
            run.stopped_at = probe
            if isinstance(error, Unusable):
                run.problem = error.args[0]
            else:
                run.problem = from_exception(error, _kind_of(error))
                run.progress = tuple(
                    line or 0 for _, line in traceback.walk_tb(error.__traceback__)
                )
            break
        run.results.append((probe, result))
    return run


def _kind_of(error: BaseException) -> str:
    """Without torch, code that uses it fails at the import, or at a name that the import makes."""
    missing = isinstance(error, ImportError | NameError) and (error.name or "").partition(".")[0]
    return "needs-torch" if not LIBRARY.has_torch and missing in TORCH_NAMES else "exception"


def result_shape(part: str, probe: Probe) -> tuple[int, ...]:
    given = probe.arguments
    if part == "positional_encoding":
        return given["length"], given["d_model"]
    return given["v" if "v" in given else "x"].shape


def call(
    function: Function, arguments: Iterable[Any], arrays: str, shape: tuple[int, ...]
) -> Array:
    """Call with NumPy arguments turned into `arrays`, and return a NumPy array of this shape."""
    return numbers(output_in(function(*converted(arguments, arrays)), shape)).reshape(shape)


def converted(arguments: Iterable[Any], arrays: str) -> list[Any]:
    return [_convert(value, arrays) for value in arguments]


def _convert(value: Any, arrays: str) -> Any:
    """A fresh copy, since the function may change it in place."""
    if callable(value):
        return _on_either_library(value)
    return LIBRARY.copy(value, arrays) if isinstance(value, np.ndarray) else value


def _on_either_library(step: Step) -> Function:
    def sublayer(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) != 1 or keywords or not _is_array(arguments[0]):
            raise TypeError(problem("sublayer").message)
        (x,) = arguments
        return LIBRARY.like(step(numbers(x)), x)

    return sublayer


def _is_array(value: object) -> bool:
    return LIBRARY.is_tensor(value) or isinstance(value, np.ndarray | list)


def output_in(returned: Any, shape: tuple[int, ...]) -> Any:
    """The array of this shape in a result, which may hold the weights too, before or after it.

    It may have a batch axis of size 1: in front, or in a table of positions also second.
    """
    if returned is None or returned is Ellipsis:
        raise Unusable(problem("none", value=repr(returned).replace("Ellipsis", "...")))
    candidates = [returned]
    if isinstance(returned, tuple | dict):
        candidates = [*(returned.values() if isinstance(returned, dict) else returned), returned]
    elif isinstance(returned, list):
        candidates += returned
    allowed = [shape, (1, *shape)] + [(shape[0], 1, shape[1])] * (len(shape) == 2)
    shapes = []
    for candidate in candidates:
        try:
            shapes.append(numbers(candidate).shape)
        except (TypeError, ValueError, RuntimeError):
            continue
        if shapes[-1] in allowed:
            return candidate
    if shapes:
        raise Unusable(problem("shape", given=shapes[0], needed=shape))
    raise Unusable(problem("type", given=type(returned).__name__, needed=shape))


def output_only(part: str, function: Function, probe: Probe, arrays: str) -> Function:
    """`function`, with its output taken from wherever it lies in the result for this probe."""
    shape = result_shape(part, probe)
    with redirect_stdout(Printed()):
        returned = function(*converted(probe.arguments.values(), arrays))
    output = output_in(returned, shape)
    keys = []
    if output is not returned:
        members = returned.items() if isinstance(returned, dict) else enumerate(returned)
        keys.append(next(key for key, member in members if member is output))
    if output.ndim > len(shape):
        keys.append(0 if output.shape[0] == 1 else (slice(None), 0))
    return lambda *arguments: reduce(getitem, keys, function(*arguments))


def numbers(value: Any) -> Array:
    if isinstance(value, tuple | list):
        value = [item if isinstance(item, float) else numbers(item) for item in value]
    return np.asarray(LIBRARY.to_numpy(value)).astype(np.float64, casting="same_kind")
