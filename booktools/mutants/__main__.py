"""python -m booktools.mutants [names] [--checks-only | --proofs-only] [--list] [--jobs N]"""

import argparse
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from booktools import mutants
from booktools.editions import sources
from booktools.mutants.bugs import Bug, all_bugs, equivalents
from booktools.mutants.chapters import Claim, claims_of
from booktools.mutants.processes import NoAnswer, cores, isolated
from booktools.mutants.trial import Evidence, Verdict, control_chapter, control_checks, trial
from booktools.preview import code_cells

CONTROL_SECONDS = 1800


def book_claims() -> list[Claim]:
    return [claim for page in sources("en") for claim in claims_of(page.stem, code_cells(page))]


def control(claims: Sequence[Claim], pool: ThreadPoolExecutor) -> list[Evidence]:
    """Run everything with no bug. The checks come first, and in each kind the cheapest."""
    chapters: dict[str, list[Claim]] = {}
    for claim in claims:
        if claim.proves_code:
            chapters.setdefault(claim.chapter, []).append(claim)
    run = partial(isolated, seconds=CONTROL_SECONDS)
    runs: list[Future[Any]] = [pool.submit(run, control_checks)]
    runs += [pool.submit(run, control_chapter, own) for own in chapters.values()]
    evidence = [one for done in runs for one in done.result()]
    return sorted(evidence, key=lambda one: (isinstance(one.source, Claim), one.seconds))


def judge(evidence: Sequence[Evidence], bug: Bug) -> Verdict:
    reaching = [one for one in evidence if one.reaches(bug)]
    if ".limit: " in bug.id:  # the small checks are in vain
        reaching.sort(key=lambda one: one.source != "large-sizes-match")
    seconds = 60 + 10 * sum(one.seconds for one in reaching)
    try:
        return isolated(trial, bug, [one.source for one in reaching], seconds=seconds)
    except NoAnswer as error:
        return Verdict("undecided", str(error))


def outcome(verdict: Verdict, listed: bool) -> str:
    """In capitals if it fails the run."""
    if verdict.how == "undecided":
        return "UNDECIDED"
    if verdict.how == "survived":
        return "equivalent" if listed else "SURVIVED"
    return "STALE" if listed else verdict.how


def list_faults(bugs: Mapping[str, Bug], listed: Iterable[str]) -> list[str]:
    return [
        f"equivalent.toml lists a bug that is not made: {id}" for id in listed if id not in bugs
    ]


def unclaimed(evidence: Iterable[Evidence], claims: Iterable[Claim]) -> list[str]:
    claimed = {id for claim in claims for id in claim.checks}
    checks = [one.source for one in evidence if isinstance(one.source, str)]
    return [f"No chapter claims the check {id}." for id in checks if id not in claimed]


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m booktools.mutants", description=mutants.__doc__)
    parser.add_argument("names", nargs="*", help="ids of bugs, or how they begin (default: all)")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--checks-only", action="store_true", help="run no chapter's proofs")
    only.add_argument("--proofs-only", action="store_true", help="see what the proofs catch alone")
    parser.add_argument("--list", action="store_true", help="print the ids, and run nothing")
    parser.add_argument("--jobs", type=int, default=min(cores(), 8), help="processes at a time")
    arguments = parser.parse_args(argv)
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    bugs, listed = all_bugs(), equivalents()
    chosen: dict[str, Bug] = {}
    for name in arguments.names or [""]:
        ids = [name] if name in bugs else [id for id in bugs if id.startswith(name)]
        if not ids:
            parser.error(f"no bug's id begins with {name!r}; --list prints the ids")
        chosen |= {id: bugs[id] for id in ids}
    if arguments.list:
        print(*chosen, sep="\n")
        return 0

    os.environ["OMP_NUM_THREADS"] = "1"  # one core to a process, and no threads to fork
    claims, counts = book_claims(), Counter[str]()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        try:
            evidence = control([] if arguments.checks_only else claims, pool)
        except NoAnswer as error:
            print(f"The claims fail even with no bug planted: {error}")
            return 1
        faults = list_faults(bugs, listed) + unclaimed(evidence, claims)
        if arguments.proofs_only:
            evidence = [one for one in evidence if isinstance(one.source, Claim)]
        verdicts = pool.map(partial(judge, evidence), chosen.values())
        for id, verdict in zip(chosen, verdicts, strict=True):
            word = outcome(verdict, id in listed)
            line = f"{word:11}{id}" + (f"  <=  {verdict.where}" if verdict.where else "")
            print(line, flush=True)
            counts[word] += 1
            faults += [line] if word.isupper() else []
    print(
        f"\nOf {len(chosen)} bugs, {counts['check']} failed a check, {counts['proof']} had a proof "
        f"refused, {counts['raised']} raised inside a claim's evidence, and "
        f"{counts['equivalent']} are listed as equivalent.",
        *faults,
        sep="\n",
    )
    return 1 if faults else 0


if __name__ == "__main__":
    raise SystemExit(main())
