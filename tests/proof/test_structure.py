"""What the appendix on trust says of the kit's folders."""

import ast
from graphlib import TopologicalSorter
from importlib import import_module

from sympy import Basic
from sympy.printing.latex import LatexPrinter
from sympy.printing.pretty.pretty import PrettyPrinter
from sympy.printing.repr import ReprPrinter
from sympy.printing.str import StrPrinter

from booktools.editions import ROOT, read

KIT = "encoder_lib.proof"
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "encoder_lib" / "proof").rglob("*.py")
}


def imports(module):
    """Those inside functions too."""
    for node in ast.walk(ast.parse(read(FILES[module]))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in names)


OURS = {module: {x for x in imports(module) if x.startswith("encoder_lib")} for module in FILES}


def used_by(folder):
    own = {module for module in FILES if module.startswith(f"{KIT}.{folder}")}
    assert len(own) > 5
    return set().union(*(OURS[module] for module in own)) - own


def test_the_core_imports_nothing_else_of_the_kit():
    assert used_by("core") == set()


def test_the_second_opinion_shares_no_rule_with_the_core():
    assert used_by("opinion") == {f"{KIT}.core.{name}" for name in ("errors", "forms", "trees")}


def test_no_files_import_each_other_in_a_circle():
    assert set(TopologicalSorter(OURS).static_order()) == set(FILES)


def test_no_class_is_mistaken_by_a_printer_for_one_of_sympys():
    """SymPy's printers go by the name of a class."""
    own = [
        kind
        for module in FILES
        for kind in vars(import_module(module)).values()
        if isinstance(kind, type) and issubclass(kind, Basic) and kind.__module__ == module
    ]
    assert len(own) > 20
    for printer in (LatexPrinter, PrettyPrinter, ReprPrinter, StrPrinter):
        taken = {kind.__name__ for kind in own if hasattr(printer, f"_print_{kind.__name__}")}
        assert taken <= {"Expectation"}  # which means the same to both
