"""Whether code may change what later runs share with it: a module, a class or a global setting.

The page starts a new Python after such a run. A needless "yes" costs only that start.
"""

import ast

#: Names, attributes and modules through which shared state is changed without an assignment.
REACHING = frozenset(
    {
        *("setattr", "delattr", "exec", "eval", "vars", "__dict__", "__import__", "__builtins__"),
        *("sys", "os", "gc", "builtins", "importlib", "ctypes", "unittest", "open", "pathlib"),
        *("js", "pyodide", "pyodide_js", "asyncio"),
        *("mpmath", "global_assumptions", "global_parameters", "init_printing", "register"),
        *("setcontext", "getcontext", "seterr", "set_printoptions"),
    }
)


def may_leak(code: ast.Module) -> bool:
    return any(map(_reaches, ast.walk(code)))


def _reaches(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(ast.Name("self")):
            return False
        case ast.Attribute(ctx=ast.Store() | ast.Del()):
            return True
        case ast.Subscript(ast.Attribute(ast.Name(owner)), ctx=ast.Store() | ast.Del()):
            return owner != "self"
        case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name):
            return name.partition(".")[0] in REACHING
        case ast.ImportFrom(str(module)):
            return module.partition(".")[0] in REACHING
    return False
