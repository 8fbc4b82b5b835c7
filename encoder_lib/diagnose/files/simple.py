"""Tells a simple constant from an expression that may train, download or read.

This saves time and spares the reader side effects. It is no sandbox.
"""

import ast
import dataclasses
import math
import os
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np
import torch
from torch import nn

from encoder_lib.diagnose.files.names import peek
from encoder_lib.diagnose.files.outline import definition, dotted, is_the_readers

DEEPEST_CALL = 3
_BY_MODULE = {
    "builtins": "abs all any bool dict divmod enumerate float frozenset getattr hasattr int "
    "isinstance len list max min object pow property classmethod staticmethod range reversed round "
    "set slice sorted str sum super tuple type zip",
    "argparse": "Namespace",
    "collections": "OrderedDict defaultdict namedtuple",
    "copy": "copy deepcopy",
    "dataclasses": "asdict field replace",
    "easydict": "EasyDict",
    "enum": "auto",
    "functools": "partial",
    "importlib": "find_spec",
    "logging": "getLogger",
    "packaging": "Version parse",
    "pathlib": "Path",
    "transformers": "get_logger",
    "types": "SimpleNamespace",
    "typing": "NewType TypeVar",
}
BY_NAME = {(module, name) for module, names in _BY_MODULE.items() for name in names.split()}
FUNCTIONS: tuple[object, ...] = (
    *vars(math).values(),
    *(os.getcwd, os.getenv, os.path.abspath, os.path.dirname, os.path.join, os.path.realpath),
    *(np.array, np.finfo, np.float32, np.float64),
    *(torch.device, torch.finfo, torch.tensor, torch.FloatTensor, torch.sqrt, torch.log),
    *(torch.cuda.is_available, torch.cuda.device_count, torch.backends.mps.is_available),
    *(nn.Identity, nn.Dropout),
)
METHODS = (
    "copy endswith format get items join keys lower resolve split startswith strip to upper values"
)
# Within a constructor, these change nothing but the new object.
IN_A_FUNCTION = "__init__ append pop print setattr setdefault update ValueError"
PLAIN = (str, dict, list, tuple, set, os.PathLike, type(os.environ))
NOT_STRAIGHT = (ast.While, ast.With, ast.Import, ast.ImportFrom, ast.Global, ast.Await, ast.Yield)


def is_simple(tree: ast.AST, values: dict[str, Any], depth: int = 0) -> bool:
    """Whether evaluating `tree` in a module with these `values` calls only harmless things."""
    if isinstance(tree, ast.Lambda):
        return is_simple(tree.args, values, depth)
    if isinstance(tree, NOT_STRAIGHT):
        return False
    if isinstance(tree, ast.For) and not ast.unparse(tree.iter).endswith(".items()"):
        return False
    if isinstance(tree, ast.Call) and not _harmless_call(tree.func, values, depth):
        return False
    return all(is_simple(child, values, depth) for child in ast.iter_child_nodes(tree))


def is_config_class(value: object, depth: int = 0) -> bool:
    """Whether making an instance does no more than store values."""
    if not isinstance(value, type) or issubclass(value, nn.Module):
        return False
    if any(base.__name__.lower() == "pretrainedconfig" for base in value.__mro__):
        return True
    hooks = (getattr(value, name, None) for name in ("__init__", "__post_init__"))
    generated = dataclasses.is_dataclass(value)
    return is_the_readers(value) and all(
        not isinstance(hook, FunctionType)
        or (generated and definition(hook) is None)
        or _is_straight(hook, depth)
        for hook in hooks
    )


def _harmless_call(callee: ast.expr, values: dict[str, Any], depth: int) -> bool:
    name = dotted(callee)
    last = getattr(callee, "attr", name)
    function = peek(values, name) if name else None
    if depth and last in IN_A_FUNCTION.split():
        return True
    if function is None:  # a method of something that has yet to be worked out
        return isinstance(callee, ast.Attribute) and last in METHODS.split()
    if isinstance(function, BuiltinFunctionType | MethodType) and last in METHODS.split():
        return isinstance(function.__self__, PLAIN)
    home = str(getattr(function, "__module__", ""))
    return (
        (home.partition(".")[0], getattr(function, "__name__", "")) in BY_NAME
        or any(function is each for each in FUNCTIONS)
        or isinstance(function, np.ufunc)
        or (home == nn.ReLU.__module__ and function is not nn.MultiheadAttention)
        or is_config_class(function, depth)
        or (is_the_readers(function) and _is_straight(function, depth))
    )


def _is_straight(function: Any, depth: int) -> bool:
    tree = definition(function)
    if tree is None or depth >= DEEPEST_CALL:
        return False
    return all(is_simple(statement, function.__globals__, depth + 1) for statement in tree.body)
