"""The `encoder-lib` command."""

import argparse
import io
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from importlib import import_module

from encoder_lib import commands
from encoder_lib.extras import MissingExtra
from encoder_lib.messages import LANGUAGES, set_language


def build_parser() -> argparse.ArgumentParser:
    return _parsers()[0]


def command_parsers() -> list[argparse.ArgumentParser]:
    """One for each subcommand."""
    return _parsers()[1]


def _parsers() -> tuple[argparse.ArgumentParser, list[argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        prog="encoder-lib", description="Check the Transformer encoder: ours, or your own."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{found.name}")
        description = command.__doc__ or ""
        subparser = subparsers.add_parser(
            found.name,
            help=description.partition("\n")[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.add_arguments(subparser)
        subparser.add_argument(
            "--lang", choices=LANGUAGES, default="en", help="language of the output (default: en)"
        )
        subparser.set_defaults(run=command.run)
    return parser, list(subparsers.choices.values())


def _with_points_joined(words: Sequence[str]) -> list[str]:
    """Before Python 3.14, argparse takes the -5,3 of "--at -5,3" for an option."""
    joined: list[str] = []
    for word in words:
        if joined[-1:] == ["--at"] and re.match(r"-\.?\d", word):
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return joined


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for consoles that cannot print √
    arguments = build_parser().parse_args(
        _with_points_joined(sys.argv[1:] if argv is None else argv)
    )
    set_language(arguments.lang)
    try:
        status = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as with `| head`; Python would complain again on leaving
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (commands.UsageError, MissingExtra) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
