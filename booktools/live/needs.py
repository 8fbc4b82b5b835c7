"""What the browser's Python can import. A test holds this table to real imports without torch."""

import ast
import sys
from collections.abc import Iterator, Sequence

from booktools.live.statements import Statement

TORCH = "PyTorch"
PACKAGES = {"sympy", "mpmath", "numpy", *sys.stdlib_module_names}
#: With all that lies within them, but for `CALLS_TORCH`.
WITHOUT_TORCH = (
    "encoder_lib.proof",
    "encoder_lib.messages",
    "encoder_lib.diagnose.diagnose",
    "encoder_lib.diagnose.Report",
    "encoder_lib.diagnose.catalogue",
    *(f"encoder_lib.notebook.{name}" for name in ("attempt", "claim", "say", "table", "text")),
    "encoder_lib.notebook.show_formula",
    "IPython.display.Math",
)
CALLS_TORCH = ("encoder_lib.proof.run_on_symbols",)
#: Methods and keywords that NumPy lacks: a function for the checker that has one wants tensors.
OF_TENSORS = {"softmax", "masked_fill", "unsqueeze", "unflatten", "contiguous", "permute", "relu"}
OF_TENSORS |= {"clamp", "dim", "keepdim", "unbiased"}


def within(dotted: str, places: Sequence[str]) -> bool:
    return any(f"{dotted}.".startswith(f"{place}.") for place in places)


def package_for(dotted: str) -> str:
    """The package that an import needs and the browser lacks, if there is one."""
    top = dotted.partition(".")[0]
    if top in PACKAGES or (within(dotted, WITHOUT_TORCH) and not within(dotted, CALLS_TORCH)):
        return ""
    if within(dotted, ["matplotlib", "encoder_lib.figures", "encoder_lib.notebook.show"]):
        return "Matplotlib"
    return TORCH if top in ("torch", "encoder_lib") else top


def lacking(code: Sequence[Statement]) -> Iterator[tuple[Statement, str, str]]:
    """Each statement that cannot run in the browser, the name at fault, and what that needs."""
    imports = [(statement, dotted) for statement in code for dotted in statement.imports()]
    for statement, dotted in imports:
        if package := package_for(dotted):
            yield statement, dotted, package
    if any(dotted == "encoder_lib.diagnose.diagnose" for _, dotted in imports):
        for statement in code:
            for node in ast.walk(statement.node):
                name = node.arg if isinstance(node, ast.keyword) else getattr(node, "attr", None)
                if name in OF_TENSORS:
                    yield statement, f"a tensor's {name}", TORCH
