"""What the appendix on trust says of the kit's folders."""

from importlib import import_module

from sympy import Basic
from sympy.printing.latex import LatexPrinter
from sympy.printing.pretty.pretty import PrettyPrinter
from sympy.printing.repr import ReprPrinter
from sympy.printing.str import StrPrinter

from tests.imports import OURS

KIT = "encoder_lib.proof"
FILES = {module for module in OURS if module.startswith(KIT)}


def used_by(folder):
    own = {module for module in FILES if module.startswith(f"{KIT}.{folder}")}
    assert len(own) > 5
    return set().union(*(OURS[module] for module in own)) - own


def test_the_core_imports_nothing_else_of_the_kit():
    assert used_by("core") == set()


def test_the_second_opinion_shares_no_rule_with_the_core():
    assert used_by("opinion") == {f"{KIT}.core.{name}" for name in ("errors", "forms", "trees")}


def test_the_kit_imports_nothing_else_of_ours():
    assert set().union(*(OURS[module] for module in FILES)) <= FILES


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
