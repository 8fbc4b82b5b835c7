"""Runs the claims' evidence, with a bug or with none. Each call needs a process of its own."""

import io
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any, NamedTuple

from booktools.mutants.bugs import Bug
from booktools.mutants.chapters import Claim
from booktools.mutants.loading import Line, plant, watch

#: Far more than the book's own limit, so that a busy machine does not pass for a refused proof.
PROOF_SECONDS = 600


class Verdict(NamedTuple):
    #: "check", "proof" or "raised" if a claim caught the bug; else "survived" or "undecided".
    how: str
    where: str = ""


@dataclass(frozen=True)
class Evidence:
    """A check, by its id, or a claim that proves something of the code; as it ran with no bug."""

    source: str | Claim
    lines: frozenset[Line]
    seconds: float

    def reaches(self, bug: Bug) -> bool:
        if bug.lines is None:
            return bool(self.lines)
        return any((bug.file, line) in self.lines for line in bug.lines)


class _Failed(Exception):
    """One comparison failed, so the rest of its check need not run."""


def control_checks() -> list[Evidence]:
    """Run every check that needs no trained model. Raises unless all hold."""
    ran = watch()
    from encoder_lib.checks.registry import all_checks, run_check

    found = []
    for id, check in all_checks().items():
        if not check.needs_model:
            ran.clear()
            start, result = time.process_time(), run_check(id, device="cpu")
            if not result.holds:
                raise AssertionError(f"the check {id} fails. {result}")
            found.append(Evidence(id, frozenset(ran), time.process_time() - start))
    return found


def control_chapter(claims: Sequence[Claim]) -> list[Evidence]:
    """Run these claims of one chapter. Raises unless all hold."""
    ran, lines, seconds = watch(), {}, {}
    names: dict[str, Any] = {"__name__": "__main__"}
    statements = {place: one for claim in claims for place, one in claim.statements.items()}
    with _as_in_a_chapter():
        for place, statement in sorted(statements.items()):
            ran.clear()
            start = time.process_time()
            _execute(statement, claims[0].chapter, names)
            lines[place], seconds[place] = set(ran), time.process_time() - start
    return [
        Evidence(
            claim,
            frozenset(line for place in claim.statements for line in lines[place]),
            sum(seconds[place] for place in claim.statements),
        )
        for claim in claims
    ]


def trial(bug: Bug, sources: Sequence[str | Claim]) -> Verdict:
    """The first of these checks and claims that fails with `bug` in the library."""
    plant(bug)
    for source in sources:
        verdict = _check(source) if isinstance(source, str) else _prove(source)
        if verdict:
            return verdict
    return Verdict("survived")


def _check(id: str) -> Verdict | None:
    try:
        from encoder_lib.checks import registry

        check = registry.all_checks()[id]

        def until_one_fails(on: Any) -> Iterator[Any]:
            for comparison in check.function(on):
                if not comparison.holds:
                    raise _Failed
                yield comparison

        registry.check(id, dtypes=check.dtypes)(until_one_fails)
        registry.run_check(id, device="cpu")
        return None
    except _Failed:
        return Verdict("check", id)
    except Exception as error:
        return Verdict("raised", f"{id} ({type(error).__name__})")


def _prove(claim: Claim) -> Verdict | None:
    from encoder_lib.notebook.claims import ClaimFailed
    from encoder_lib.proof import NotProved

    names: dict[str, Any] = {"__name__": "__main__"}
    with _as_in_a_chapter():
        try:
            for statement in claim.statements.values():
                _execute(statement, claim.chapter, names)
        except NotProved:
            return Verdict("proof", claim.id)
        except ClaimFailed:
            return Verdict("check", claim.id)
        except Exception as error:
            return Verdict("raised", f"{claim.id} ({type(error).__name__})")
    return None


def _execute(statement: str, chapter: str, names: dict[str, Any]) -> None:
    exec(compile(statement, chapter, "exec", optimize=1), names)  # without its asserts


@contextmanager
def _as_in_a_chapter() -> Iterator[None]:
    """Quietly, and passing over the checks: any that reaches the bug has run by now, and held."""
    from unittest.mock import patch

    from encoder_lib.checks.results import Comparison, Result
    from encoder_lib.proof.deadline import time_limit

    def passed_over(id: str, **_: object) -> Result:
        return Result(id, "cpu", "float64", (), (Comparison(0, 0),))

    skip = patch("encoder_lib.checks.run_check", passed_over)
    with skip, time_limit(PROOF_SECONDS), redirect_stdout(io.StringIO()):
        yield
