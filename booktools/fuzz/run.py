"""Hand the proof kit random statements, and report each answer that is wrong.

A finding is a false proof, a counterexample that is none, a crash, or a call past its limit.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from booktools.fuzz.trial import FAMILIES, GRACE, VERDICTS, Outcome, attempt

Job = tuple[str, int, bool]  # family, seed, and whether the second opinion is on

# The order of a set, and so the path that SymPy takes, must be the same in a replay.
ENVIRONMENT = {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"}
MEMORY = 8 * 2**30  # of address space, for each worker
PATIENCE = 120.0  # seconds for a worker to start, to make a statement, or to judge one


def _serve(pipe: Any, seconds: float) -> None:
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            family, seed, switch = pipe.recv()
            try:
                pipe.send(attempt(family, seed, switch, seconds, pipe.send))
            except Exception:
                finding = f"the fuzzer itself failed\n{traceback.format_exc(-4)}"
                pipe.send(Outcome(family, seed, switch, "", finding=finding))


def _work(
    take: Callable[[], Job | None], report: Callable[[Outcome], None], seconds: float
) -> None:
    """Feed jobs to a process, and replace it if it hangs or dies."""
    context = multiprocessing.get_context("spawn")
    job = take()
    while job:
        pipe, far_end = context.Pipe()
        process = context.Process(target=_serve, args=(far_end, seconds), daemon=True)
        process.start()
        far_end.close()
        answered = True
        while job and answered:
            outcome, answered = _ask(pipe, job, seconds)
            report(outcome)
            job = take()
        process.kill()
        process.join()


def _ask(pipe: Any, job: Job, seconds: float) -> tuple[Outcome, bool]:
    text = ""  # the statement, while the kit has it
    with suppress(EOFError, OSError):
        pipe.send(job)
        while pipe.poll(3 * (seconds + GRACE) if text else PATIENCE):
            if isinstance(message := pipe.recv(), Outcome):
                return message, True
            text = message
    finding = "the call hung, or killed its process" if text else ""
    return Outcome(*job, text, "timed out", "outside the kit", finding=finding), False


def table(outcomes: Sequence[Outcome]) -> str:
    """`unjudged` counts the proofs and refutations on which the oracle had no view."""
    rows: list[Sequence[Any]] = [("family", "tried", *VERDICTS, "unjudged", "findings")]
    for family in (*FAMILIES, "all"):
        if some := [outcome for outcome in outcomes if family in (outcome.family, "all")]:
            verdicts = [sum(o.verdict == verdict for o in some) for verdict in VERDICTS]
            unjudged = sum(o.verdict in VERDICTS[:2] and not (o.points or o.finding) for o in some)
            rows.append(
                (family, len(some), *verdicts, unjudged, sum(bool(o.finding) for o in some))
            )
    return "\n".join(f"{name:14}" + "".join(f"{x:>11}" for x in rest) for name, *rest in rows)


def _jobs(options: argparse.Namespace) -> Iterator[Job]:
    families = list(dict.fromkeys(options.family or FAMILIES))
    switches = {"on": [True], "off": [False], "both": [False, True]}[options.opinion]
    if options.seed is not None:
        yield from itertools.product(families, [options.seed], switches)
        return
    end = time.monotonic() + 60 * options.minutes
    for seed, switch in zip(itertools.count(options.first), itertools.cycle(switches)):
        for family in families:
            if time.monotonic() > end:
                return
            yield family, seed, switch


def _positive(kind: type) -> Callable[[str], Any]:
    def positive(text: str) -> Any:
        if not 0 < kind(text) < float("inf"):
            raise ValueError(text)
        return kind(text)

    return positive


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m booktools.fuzz", description=__doc__)
    option = parser.add_argument
    option("--minutes", type=_positive(float), default=20, help="how long to run (default: 20)")
    option("--workers", type=_positive(int), default=min(os.cpu_count() or 1, 4))
    option("--seconds", type=_positive(float), default=5, help="for each call (default: 5)")
    option("--opinion", choices=["on", "off", "both"], default="both", help="the kit's second one")
    option("--family", choices=FAMILIES, action="append", help="only this one; may be repeated")
    option("--first", type=int, default=random.randrange(10**9), help="first seed (default: any)")
    option("--seed", type=int, help="replay this seed alone")
    option("--verbose", action="store_true", help="print every statement")
    options = parser.parse_args(argv)

    os.environ.update(ENVIRONMENT)
    jobs, lock, stopped = _jobs(options), threading.Lock(), threading.Event()
    outcomes: list[Outcome] = []

    def take() -> Job | None:
        with lock:
            return None if stopped.is_set() else next(jobs, None)

    def report(outcome: Outcome) -> None:
        with lock:
            if not stopped.is_set():
                outcomes.append(outcome)
                if outcome.finding or options.verbose or options.seed is not None:
                    print("FINDING " * bool(outcome.finding) + str(outcome), flush=True)

    if options.seed is None:
        print(f"Seeds from {options.first}, for {options.minutes:g} minutes", flush=True)
    count = options.workers if options.seed is None else 1
    with ThreadPoolExecutor(count) as pool:
        try:
            for worker in [pool.submit(_work, take, report, options.seconds) for _ in range(count)]:
                worker.result()
        except KeyboardInterrupt:
            stopped.set()
    print(table(outcomes))
    return int(any(outcome.finding for outcome in outcomes))
