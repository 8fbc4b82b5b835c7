"""The fuzzer turns the second opinion off, to test the rules alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_wanted = ContextVar("second_opinion", default=True)


def wanted() -> bool:
    """Whether a prover should ask for a second opinion."""
    return _wanted.get()


@contextmanager
def switched_off() -> Iterator[None]:
    token = _wanted.set(False)
    try:
        yield
    finally:
        _wanted.reset(token)
