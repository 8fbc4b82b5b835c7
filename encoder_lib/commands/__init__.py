"""The subcommands of `encoder-lib`.

Each module has `add_arguments(parser)` and `run(arguments) -> exit status`; its docstring is its
help. It imports torch inside `run`, so that `--help` is instant.
"""

import argparse


class UsageError(Exception):
    """The command cannot do what was asked. Its message is printed alone, with exit status 2."""


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        default="auto",
        help="cpu, cuda, cuda:N, mps or xpu (default: auto, the accelerator if there is one)",
    )
