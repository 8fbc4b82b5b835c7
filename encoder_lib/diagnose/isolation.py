"""Keeps the caller's settings from the reader's function, and the function from the caller's."""

import io
import random
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from encoder_lib.diagnose.libraries import LIBRARY
from encoder_lib.diagnose.problems import LONGEST_MESSAGE


@contextmanager
def isolated() -> Iterator[None]:
    """Seeded generators, float32 and the CPU by default, no gradients and no warnings."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        stack.enter_context(LIBRARY.isolated())
        stack.enter_context(np.errstate(all="ignore"))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        random.seed(0)
        np.random.seed(0)
        yield


class Printed(io.StringIO):
    """Keeps the start of what a function prints, even if it prints for ever."""

    def write(self, string: str, /) -> int:
        if self.tell() <= LONGEST_MESSAGE:
            super().write(string)
        return len(string)
