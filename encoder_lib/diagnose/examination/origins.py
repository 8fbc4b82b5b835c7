"""Finds the line of a constructor at which a model came by a weight."""

import dis
from collections.abc import Iterator

import torch
from torch import nn

from encoder_lib.diagnose.examination.copying import storage_of
from encoder_lib.diagnose.examination.tape import Place
from encoder_lib.diagnose.problems import in_library

Path = tuple[tuple[nn.Module, str], ...]  # from the model to a weight: each module and attribute


def _paths(value: object, root: int, path: Path) -> Iterator[Path]:
    if torch.is_tensor(value):
        yield from [path] * (not nn.parameter.is_lazy(value) and storage_of(value) == root)
    elif isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _paths(each, root, path)
    elif isinstance(value, nn.Module) and all(value is not module for module, _ in path):
        plain = {name: each for name, each in vars(value).items() if not name.startswith("_")}
        for name, each in (value._parameters | value._modules | plain).items():
            yield from _paths(each, root, (*path, (value, name)))


def _assigned(path: Path) -> Place | None:
    """The innermost of these attributes that the reader's own constructor sets."""
    for module, name in reversed(path):
        for kind in type(module).__mro__:
            code = getattr(vars(kind).get("__init__"), "__code__", None)
            for each in (
                dis.get_instructions(code) if code and not in_library(code.co_filename) else ()
            ):
                if (each.opname, each.argval) == ("STORE_ATTR", name) and code and each.positions:
                    return code.co_filename, each.positions.lineno or code.co_firstlineno
    return None


def where_shared(model: nn.Module, roots: frozenset[int]) -> Place | None:
    """Where two ways to one weight part. None if there is one way, which is taken twice."""
    paths = [path for root in sorted(roots)[:1] for path in _paths(model, root, ())]
    if len(paths) < 2:
        return None
    pairs = enumerate(zip(paths[0], paths[1], strict=False))
    return _assigned(paths[1][: 1 + next((i for i, (a, b) in pairs if a != b), len(paths[1]))])


def where_unregistered(model: nn.Module, roots: frozenset[int]) -> Place | None:
    """Where the way to a weight leaves what torch keeps track of."""
    for path in (path for root in roots for path in _paths(model, root, ())):
        for index, (module, name) in enumerate(path):
            if name in vars(module):
                return _assigned(path[: index + 1])
    return None
