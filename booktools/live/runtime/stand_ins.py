"""What takes the place of IPython, and of the library's words about a claim, during a run."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NoReturn
from unittest.mock import patch

from booktools.live.runtime import items, values
from booktools.live.runtime.errors import NoInput
from booktools.live.runtime.items import Output
from encoder_lib import notebook
from encoder_lib.checks import Measurement, Result
from encoder_lib.notebook import attempts, claims
from encoder_lib.proof import NotProved, Proof, Refutation, deadline

_under_a_trace = deadline._under_a_trace


@dataclass
class Math:
    data: Any

    def _repr_latex_(self) -> str:
        own = self.data._repr_latex_() if hasattr(self.data, "_repr_latex_") else self.data
        return f"${str(own).strip('$')}$"


@dataclass
class Text:
    """For `Latex`, `Markdown` and `HTML`: their text, with its formulas typeset."""

    data: Any

    def _repr_latex_(self) -> str:
        return str(self.data)


class StandIns:
    """They write to `output`, which the run changes after the prelude."""

    def __init__(self, output: Output) -> None:
        self.output = output
        self.results: list[Proof | Refutation] = []  # all that the kit has given in this run
        self.has_shown = False

    def display(self, *objects: Any, raw: bool = False, **_: Any) -> None:
        self.has_shown = True
        for one in objects:
            shown = [values.published(one)] if raw else values.shown(one)
            self.output.show(*shown)

    def show_verdict(self, value: Any) -> None:
        if values.is_verdict(value):
            self.display(value)

    def show_outcome(self, outcome: Proof | Refutation | NotProved) -> None:
        if isinstance(outcome, NotProved):
            self.has_shown = True
            self.output.show(values.refused(outcome))
        else:
            self.display(outcome)

    def claim(self, id: str, *evidence: Any, twin: Any = (), library: Any = ()) -> None:
        """Only what it was handed. The book's sentence and badge may no longer be true of it."""
        twins = _listed(twin)
        for item in (*evidence, *_listed(library)):
            claims._level(item)  # refuses what is no evidence
            if not isinstance(item, Result | Measurement):
                self.display(item)
            elif item.holds:
                self.output.show(items.sentence(str(item)))
            else:
                raise claims.ClaimFailed(id, item)
        if not all(isinstance(item, Refutation) for item in twins):
            raise TypeError(f"the twin of the claim {id!r} must come from refute")
        words = self.output.words
        for item in twins:
            heading, formula = items.parts(words["twin_refuted"]), items.tex(item.short_latex())
            self.output.show(items.card("quiet", words["twin"], heading, formula))

    def call_of_the_kit(self, work: Callable[[], Any], seconds: float) -> Any:
        """Watching the clock is slow, and a phone needs longer. The page stops a run instead.

        A limit that the code itself has lowered still holds.
        """
        result = _under_a_trace(work, seconds) if seconds < deadline.SECONDS else work()
        if isinstance(result, Proof | Refutation):
            self.results.append(result)
        return result

    @contextmanager
    def in_place(self) -> Iterator[None]:
        replaced = [
            (notebook, "claim", self.claim),
            (claims, "claim", self.claim),
            (attempts, "show_outcome", self.show_outcome),
            (deadline, "HAS_THREADS", False),
            (deadline, "_under_a_trace", self.call_of_the_kit),
        ]
        with ExitStack() as stack:
            for module, name, new in replaced:
                stack.enter_context(patch.object(module, name, new))
            stack.enter_context(patch("builtins.input", _no_input))
            stack.enter_context(patch("builtins.display", self.display, create=True))
            stack.enter_context(_ipython(self.display))
            yield

    @contextmanager
    def writing_to(self, output: Output) -> Iterator[None]:
        self.output, self.results, self.has_shown = output, [], False
        stream: Any = output
        with redirect_stdout(stream), redirect_stderr(stream):
            yield


def _listed(given: Any) -> list:
    if isinstance(given, Mapping):
        return list(given.values())
    return list(given) if isinstance(given, Sequence) else [given]


def _no_input(prompt: object = "") -> NoReturn:
    raise NoInput


@contextmanager
def _ipython(display: Callable[..., None]) -> Iterator[None]:
    package, module = ModuleType("IPython"), ModuleType("IPython.display")
    vars(module).update(display=display, Math=Math, Latex=Text, Markdown=Text, HTML=Text)
    vars(package).update(display=module, get_ipython=lambda: None)
    ours = {"IPython": package, "IPython.display": module}
    before = {name: sys.modules[name] for name in ours if name in sys.modules}
    sys.modules.update(ours)
    try:
        yield
    finally:  # `patch.dict` would forget the modules that the run imported, too
        for name in ours:
            sys.modules.pop(name, None)
        sys.modules.update(before)
