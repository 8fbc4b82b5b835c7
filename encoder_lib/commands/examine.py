"""Examine your own PyTorch encoder: say what it computes, and name each mistake.

This RUNS code from the files that you give it, so give it only code that you trust. It runs their
imports, definitions and simple constants, and the classes that it builds; it leaves out training
loops, downloads and notebook magics.

  encoder-lib examine model.py                  find the classes, and build small ones
  encoder-lib examine model.py:Block            build this class
  encoder-lib examine model.py:"Block(12, 3)"   build it like this; torch and nn are at hand
  encoder-lib examine homework.ipynb
  encoder-lib examine submissions/              a row for each file, in subfolders too
  encoder-lib examine submissions/ --csv marks.csv

Of a filled-in worksheet, it judges each exercise for the checker, and runs only the code that the
answer needs. An answer that is not attempted counts as one that could not be checked.

The exit status is 0 for correct code or a sound variant, 1 for wrong code, 2 for bad usage and 3
for code that could not be checked. For several files it is 1 if any is wrong, or else 3 if any
could not be checked. Links start with ENCODER_BOOK_URL, if it is set.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from encoder_lib.commands import UsageError
from encoder_lib.messages import text

LONGEST_TIMEOUT = 86400
FILE_SECONDS, EXERCISE_SECONDS = 60, 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="+",
        metavar="TARGET",
        help="a .py file or a notebook, perhaps with :CLASS or :CALL; or a folder",
    )
    parser.add_argument(
        "--csv",
        type=Path,
        metavar="FILE",
        help="also write the table for a spreadsheet, with a row for each file",
    )
    add_options(parser, None, f"{EXERCISE_SECONDS} for a worksheet's answer, else {FILE_SECONDS}")


def add_options(parser: argparse.ArgumentParser, seconds: float | None, said: str = "") -> None:
    """Those that `diagnose` has too. With --json, even argparse's own errors come as JSON."""
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "--timeout",
        type=float,
        default=seconds,
        metavar="SECONDS",
        help="stop a file's code, its imports included, after this long "
        f"(default: {said or seconds})",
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
        if (seconds := arguments.timeout) is not None and not 0 < seconds <= LONGEST_TIMEOUT:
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
    from encoder_lib.diagnose.files import printing, spreadsheet, submissions

    if table := arguments.csv:
        spreadsheet.check_destination(table)
    handed_in, several = submissions.named_by(arguments.targets, but=table)
    seconds = (arguments.timeout or FILE_SECONDS, arguments.timeout or EXERCISE_SECONDS)
    plans = every = [submissions.plan(each, *seconds) for each in handed_in]
    if not (table or any(each.is_a_worksheet for each in plans)):
        plans = submissions.outside_a_class(plans, seconds[0])
    width = max(printing.width_of(printing.visible(str(each.submission.path))) for each in plans)
    rows = []
    for row in submissions.rows(plans, strict=not several):
        rows.append(row)
        if not arguments.json:
            print(printing.lines(row, width) if several else printing.in_full(row), flush=True)
    if table:
        spreadsheet.write(table, rows)
    if arguments.json:
        objects = list(map(printing.as_object, rows))
        print(json.dumps(objects if several else objects[0]))
        return printing.status([row.report for row in rows])
    if several:
        print(f"\n{printing.summary(rows)}")
    if left_out := len(every) - len(plans):
        print(text("worksheets.left-out", count=left_out))
    if table:
        print(text("worksheets.saved", path=printing.visible(str(table))))
    elif several:
        print(text("worksheets.how-to-save"))
    return printing.status([row.report for row in rows])
