"""The API reference: `{api} MODULE` for the names in `__all__`, `{commands}` for the help."""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.inspect import signature, stringify_signature

from encoder_lib.cli import command_parsers


def description(thing: Any) -> str:
    """The docstring as Markdown. Outside code, < and * stand for themselves."""
    return re.sub(
        r"(`[^`]*`|^    .*)|[<*]",
        lambda found: found[1] or f"\\{found[0]}",
        inspect.cleandoc(thing.__doc__ or ""),
        flags=re.MULTILINE,
    )


def entry(name: str, thing: Any, kind: str = "function", depth: int = 5) -> str:
    """MyST for one function or class, with the class's documented public members."""
    members = []
    if inspect.isclass(thing):
        kind = "exception" if issubclass(thing, Exception) else "class"
        members = [
            entry(key, member, "property" if isinstance(member, property) else "method", depth - 1)
            for key, member in vars(thing).items()
            if not key.startswith("_") or key == "__call__"
            if (inspect.isfunction(member) or isinstance(member, property)) and member.__doc__
        ]
    # Of the classes, readers construct only the model's. The others are handed to them.
    constructed = kind == "class" and thing.__module__.startswith("encoder_lib.model")
    if constructed or kind in ("function", "method"):
        parameters = signature(thing, bound_method=kind == "method")
        name += stringify_signature(
            parameters, show_return_annotation=kind != "class", unqualified_typehints=True
        )
    fence = "~" * depth
    body = "\n\n".join([description(thing), *members])
    return f"{fence}{{py:{kind}}} {name}\n:no-contents-entry:\n\n{body}\n{fence}"


def public(module: Any) -> Iterator[Any]:
    """What the module exports, and the module's own classes that those functions return."""
    for name in module.__all__:
        yield (thing := getattr(module, name))
        result = getattr(thing, "__annotations__", {}).get("return")
        if inspect.isclass(result) and result.__module__.startswith(f"{module.__name__}."):
            yield result


class Api(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        module = import_module(self.arguments[0])
        self.env.ref_context["py:module"] = module.__name__
        entries = [entry(thing.__name__, thing) for thing in dict.fromkeys(public(module))]
        content = nodes.container(classes=["api"])
        self.state.nested_parse("\n\n".join(entries).splitlines(), self.content_offset, content)
        return [content]


class Commands(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        content: list[nodes.Node] = []
        for command in command_parsers():
            content.append(nodes.rubric(text=command.prog))
            content.append(nodes.literal_block(text=command.format_help(), language="text"))
        return content


def setup(app: Sphinx) -> None:
    app.add_directive("api", Api)
    app.add_directive("commands", Commands)
