"""Examine your own PyTorch encoder: say what it computes, and name each mistake.

This RUNS code from the files that you give it, so give it only code that you trust. It runs their
imports, definitions and simple constants, and the classes that it builds; it leaves out training
loops, downloads and notebook magics.

  encoder-lib examine model.py                  find the classes, and build small ones
  encoder-lib examine model.py:Block            build this class
  encoder-lib examine model.py:"Block(12, 3)"   build it like this; torch and nn are at hand
  encoder-lib examine homework.ipynb
  encoder-lib examine submissions/ --json       a row for each file, in subfolders too

The exit status is 0 for correct code or a sound variant, 1 for wrong code, 2 for bad usage and 3
for code that could not be checked. For several files it is 1 if any is wrong, or else 3 if any
could not be checked. Links start with ENCODER_BOOK_URL, if it is set.
"""

import argparse
import json
import os
from collections.abc import Callable
from typing import Any, NoReturn

from encoder_lib.commands import UsageError
from encoder_lib.messages import text

LONGEST_TIMEOUT = 86400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="+",
        metavar="TARGET",
        help="a .py file or a notebook, perhaps with :CLASS or :CALL; or a folder",
    )
    add_options(parser, seconds=60)


def add_options(parser: argparse.ArgumentParser, seconds: float) -> None:
    """Those that `diagnose` has too. With --json, even argparse's own errors come as JSON."""
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "--timeout",
        type=float,
        default=seconds,
        metavar="SECONDS",
        help="stop a file's code, its imports included, after this long (default: %(default)s)",
    )
    parse, fail = parser.parse_known_args, parser.error

    def parse_all(args: list[str], namespace: Any = None) -> tuple[Any, list[str]]:
        def error(message: str) -> NoReturn:
            if any(len(each) > 2 and "--json".startswith(each) for each in args):
                _print_bad_usage(message)
            fail(message)

        vars(parser)["error"] = error
        arguments, unknown = parse(args, namespace)
        if unknown:
            error(f"unrecognized arguments: {' '.join(unknown)}")
        return arguments, unknown

    vars(parser)["parse_known_args"] = parse_all


def run(arguments: argparse.Namespace) -> int:
    return guarded(_examine, arguments)


def guarded(command: Callable[[argparse.Namespace], int], arguments: argparse.Namespace) -> int:
    """Bad usage is said on stderr, and with --json on stdout as well."""
    from encoder_lib.diagnose.files.targets import CannotLoad

    try:
        if not 0 < (seconds := arguments.timeout) <= LONGEST_TIMEOUT:
            raise CannotLoad(text("diagnose.usage.timeout", given=seconds, most=LONGEST_TIMEOUT))
        return command(arguments)
    except CannotLoad as error:
        if arguments.json:
            _print_bad_usage(str(error))
        raise UsageError(str(error)) from None


def _print_bad_usage(message: str) -> None:
    from encoder_lib.diagnose.problems import Problem
    from encoder_lib.diagnose.report import Report

    print(Report("", "unchecked", problem=Problem("usage", message)).to_json())


def _examine(arguments: argparse.Namespace) -> int:
    from encoder_lib.diagnose.files import printing
    from encoder_lib.diagnose.files.process import Job, outcome_of, outcomes
    from encoder_lib.diagnose.files.targets import CannotLoad, check_file, files_in, split_target
    from encoder_lib.diagnose.problems import Problem

    jobs, several = [], len(arguments.targets) > 1
    for path, what in map(split_target, arguments.targets):
        if os.path.isdir(path):
            jobs += [Job(file, None, arguments.timeout) for file in files_in(path)]
            several = True
        else:
            check_file(path)
            jobs.append(Job(path, what, arguments.timeout))
    if not several:
        report = outcome_of(jobs[0])
        file = str(jobs[0].path)
        print(json.dumps(printing.as_object(file, report)) if arguments.json else report)
        return printing.status([report])
    files, reports = [str(job.path) for job in jobs], []
    for job, outcome in zip(jobs, outcomes(jobs), strict=True):
        if isinstance(outcome, CannotLoad):
            outcome = job.unchecked(Problem("usage", str(outcome)))
        reports.append(outcome)
        if not arguments.json:
            print(printing.row(str(job.path), max(map(len, files)), outcome), flush=True)
    objects = list(map(printing.as_object, files, reports))
    print(json.dumps(objects) if arguments.json else f"\n{printing.summary(reports)}")
    return printing.status(reports)
