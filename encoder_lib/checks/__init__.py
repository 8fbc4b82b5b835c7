"""Numeric checks of the book's claims. A chapter and `encoder-lib verify` run the same function.

`results`, `target`, `devices` and `registry` are the machinery; every other module holds the checks
of one topic. `run_check` loads on first use, so that a claim can be made without torch.
"""

from typing import TYPE_CHECKING

from encoder_lib.checks.results import Measurement, Result

if TYPE_CHECKING:
    from encoder_lib.checks.registry import run_check

__all__ = ["Measurement", "Result", "run_check"]


def __getattr__(name: str) -> object:
    if name == "run_check":
        from encoder_lib.checks.registry import run_check

        return run_check
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
