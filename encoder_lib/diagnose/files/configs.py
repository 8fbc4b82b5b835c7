"""Finds the config object that a class expects, or the settings that it reads from one."""

import ast
import copy
import re
from types import ModuleType
from typing import Any

from encoder_lib.diagnose.files.names import Unset
from encoder_lib.diagnose.files.outline import dotted, reach, visible
from encoder_lib.diagnose.files.parameters import Parameter
from encoder_lib.diagnose.files.roles import Sizes, role_of
from encoder_lib.diagnose.files.simple import is_config_class

CONFIG = re.compile(r".*(config|cfg|conf|args|params|settings|options)s?|opts?|hps?|c", re.I)


class Settings(dict[str, Any]):
    """A config that answers both by key and by attribute."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise AttributeError(f"the config has no setting {name!r}")


def changed(config: Any, **settings: Any) -> Any:
    """A copy of a config object, with other settings."""
    if isinstance(config, dict):
        return type(config)(config | settings)
    if hasattr(config, "_replace"):
        return config._replace(**settings)
    twin = type(config.__name__, (config,), {}) if isinstance(config, type) else copy.copy(config)
    for name, value in settings.items():
        (setattr if isinstance(twin, type) else object.__setattr__)(twin, name, value)
    return twin


def settings_read(maker: Any, parameter: str) -> dict[str, Any]:
    """What the class and its parts read from the config, as a tree: `config.a["b"]` is a branch.

    A setting that is compared with None has None as its value.
    """
    found: dict[str, Any] = {}
    trees = [tree for trees in reach([maker]).values() for tree in trees]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    for node in nodes:
        branch = found
        for key in _path(node, parameter) or ():
            branch = branch.setdefault(key, {})
    for node in nodes:
        if isinstance(node, ast.Compare) and ast.unparse(node.comparators[0]) == "None":
            path = _path(node.left, parameter) or []
            found |= dict.fromkeys(path) if len(path) == 1 else {}
    return found


def _path(node: ast.AST, parameter: str) -> list[str] | None:
    """The keys that lead from the config to this value, if it comes from there."""
    name = (dotted(node) or "").removeprefix("self.")
    if name == parameter or (len(name) > 1 and "." not in name and CONFIG.fullmatch(name)):
        return []
    if not isinstance(node, ast.Attribute | ast.Subscript) or isinstance(node.ctx, ast.Store):
        return None
    key = node.attr if isinstance(node, ast.Attribute) else getattr(node.slice, "value", None)
    if not isinstance(key, str) or not key.isidentifier() or hasattr(dict, key):
        return None
    above = _path(node.value, parameter)
    return None if above is None else [*above, key]


def own_config(maker: Any, parameter: Parameter, read: list[str]) -> tuple[str, Any] | None:
    """The reader's config, a class or an instance, that has most of the settings that are read."""
    for kind in (parameter.kind, getattr(maker, "config_class", None)):
        if is_config_class(kind):
            return kind.__name__, kind  # type: ignore[union-attr]
    scored = [
        (len(set(read) & _keys(value)), not isinstance(value, type), name)
        for name, value in visible(parameter.home).items()
        if is_config_class(value) or not (callable(value) or isinstance(value, ModuleType | Unset))
    ]
    score, _, name = max(scored, default=(0, False, ""))
    return (name, visible(parameter.home)[name]) if 2 * score > len(read) else None


def resized(config: Any, sizes: Sizes) -> dict[str, Any]:
    """The settings of a config object that get our values."""
    keys = sorted(_keys(config))
    settings = {}
    for key in keys:
        value = config[key] if isinstance(config, dict) else getattr(config, key, None)
        if (role := role_of(key, keys)) and (
            isinstance(value, Unset) or sizes.replaces(role, value)
        ):
            settings[key] = sizes.value(role)
    return settings


def _keys(config: Any) -> set[str]:
    if isinstance(config, dict):
        return {key for key in config if isinstance(key, str) and key.isidentifier()}
    kind = config if isinstance(config, type) else type(config)
    keys = {*getattr(config, "__dict__", ()), *vars(kind), *getattr(kind, "__annotations__", ())}
    if isinstance(config, type):  # what its constructor will set
        keys |= set(getattr(getattr(config.__init__, "__code__", None), "co_names", ()))  # type: ignore[misc]
    fixed = {name for name in keys if isinstance(getattr(kind, name, None), property)}
    return {name for name in keys - fixed if not name.startswith("_")}
