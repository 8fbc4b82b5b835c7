"""The slow work, done once in the process that every trial is forked from. Not the model."""

import gc
from contextlib import suppress
from importlib import import_module

from booktools.editions import ROOT
from booktools.mutants.loading import compiled

MODULES = (
    "torch._dynamo",
    "torch.export._trace",
    "sympy",
    "jaxtyping",
    "numpy.random",
    "IPython.display",
    "unittest.mock",
    "booktools.mutants.trial",
    "encoder_lib.proof",
)

# A failure here would stop the server with no explanation. The control run meets it, and reports.
for name in MODULES:
    with suppress(Exception):
        import_module(name)
for path in (ROOT / "encoder_lib").rglob("*.py"):
    with suppress(SyntaxError):
        compiled(path)
gc.freeze()  # or each fork's first collection would copy every page
