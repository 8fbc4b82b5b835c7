"""One run of a cell: its prelude and then its code, in a namespace of their own."""

import ast
import json
import linecache
import warnings
from collections.abc import Callable
from contextvars import Context
from typing import Any

import sympy

from booktools.live.runtime import errors, items
from booktools.live.runtime.errors import CELL, PRELUDE
from booktools.live.runtime.items import Output
from booktools.live.runtime.leaks import may_leak
from booktools.live.runtime.stand_ins import StandIns
from encoder_lib import proof
from encoder_lib.messages import set_language

#: A prelude imports only what the book's own code uses, and a reader's edit may want more.
AT_HAND = {"__name__": "__main__", "sp": sympy} | {n: getattr(proof, n) for n in proof.__all__}
HEARD = "_show_verdict"


class _Verdicts(ast.NodeTransformer):
    """Shows a verdict that the cell's own lines throw away, so that no "wrong" goes unseen."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        node.value = ast.Call(ast.Name(HEARD, ast.Load()), [node.value], [])
        return ast.fix_missing_locations(node)

    def visit_FunctionDef(self, node: ast.AST) -> ast.AST:
        return node

    visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef


def run(request: str, send: Callable[[str], object]) -> str:
    """Run `{prelude, code, language, words, hasNumpy}`, and `send` each item. Both are JSON.

    The answer is "numpy" if the run must be made again with NumPy, "spent" if no later run should
    share this Python, and else "done".
    """
    return Context().run(_run, json.loads(request), send)


def _run(request: dict[str, Any], send: Callable[[str], object]) -> str:
    words, code = request["words"], request["code"]
    output, discarded = Output(send, words), Output(lambda _: None, words)
    stand_ins, namespace, spent = StandIns(discarded), dict(AT_HAND), False
    try:
        with stand_ins.in_place(), warnings.catch_warnings():
            tree = _parsed(code, CELL)
            if not tree.body:
                output.insist(items.note(words["empty"]))
                return "done"
            spent = may_leak(tree)
            with stand_ins.writing_to(discarded):
                set_language(request["language"])
                _execute(_parsed(request["prelude"], PRELUDE), PRELUDE, namespace)
            with stand_ins.writing_to(output):
                set_language(request["language"])  # the prelude may have set the English page's
                namespace[HEARD] = stand_ins.show_verdict
                for statement in tree.body[: -1 if isinstance(tree.body[-1], ast.Expr) else None]:
                    _Verdicts().visit(statement)
                _finish(_execute(tree, CELL, namespace), stand_ins)
    except BaseException as error:
        if errors.missing_package(error) == "numpy" and not request["hasNumpy"]:
            return "numpy"
        if spent := spent or isinstance(error, MemoryError):
            namespace.clear()
        output.insist(errors.told(error, words))
    finally:
        output.flush()
    return "spent" if spent else "done"


def _parsed(code: str, name: str) -> ast.Module:
    linecache.cache[name] = (len(code), None, [f"{line}\n" for line in code.split("\n")], name)
    return ast.parse(code, name)


def _execute(tree: ast.Module, name: str, namespace: dict[str, Any]) -> Any:
    """The value of the last statement, if that is an expression."""
    body, last = tree.body, tree.body[-1] if tree.body else None
    if not isinstance(last, ast.Expr):
        return exec(compile(tree, name, "exec"), namespace)
    exec(compile(ast.Module(body[:-1], []), name, "exec"), namespace)
    return eval(compile(ast.Expression(last.value), name, "eval"), namespace)


def _finish(value: Any, stand_ins: StandIns) -> None:
    """A cell that shows nothing by itself shows what it proved, or says that it ended."""
    if value is not None:
        stand_ins.display(value)
    if not stand_ins.has_shown:
        stand_ins.display(*stand_ins.results[: items.MOST_ITEMS + 1])
    stand_ins.output.flush()
    if not stand_ins.output.used:
        stand_ins.output.insist(items.note(stand_ins.output.words["finished"]))
