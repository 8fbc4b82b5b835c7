"""A value as items for the page. Its HTML is never asked for."""

import html
import sys
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from sympy import Symbol

from booktools.live.runtime import items
from booktools.live.runtime.items import Item
from encoder_lib.messages import text
from encoder_lib.notebook.claims import sizes_of
from encoder_lib.proof import NotProved, Proof, Refutation


def _is_report(value: Any) -> bool:
    checker = sys.modules.get("encoder_lib.diagnose.report")  # importing it would need NumPy
    return checker is not None and isinstance(value, checker.Report)


def is_verdict(value: Any) -> bool:
    return isinstance(value, Proof | Refutation) or _is_report(value)


def shown(value: Any) -> list[Item]:
    if isinstance(value, Proof):
        return [proved(value)]
    if isinstance(value, Refutation):
        return [refuted(value)]
    if isinstance(value, list | tuple) and value:
        results = [one for one in value if isinstance(one, Proof | Refutation)]
        if len(results) == len(value):
            return [item for result in results for item in shown(result)]
    if _is_report(value):
        from booktools.live.runtime.reports import reported

        return [reported(value)]
    if hasattr(type(value), "_repr_latex_") and isinstance(latex := value._repr_latex_(), str):
        return [_latex(latex)]
    return [items.text(repr(value))]


def proved(proof: Proof) -> Item:
    """The formula states the conditions that the kit was given, or needed."""
    sizes = sizes_of([proof])
    level = "fixed" if sizes else "all"
    scope = items.parts(text(f"notebook.scope.{level}", sizes=sizes))
    badge = text(f"notebook.level.{level}")
    return items.card(level, badge, scope, items.tex(proof.latex()), *_declared(proof))


def _declared(proof: Proof) -> list[Item]:
    """What its symbols were declared to be, beyond real. The proof holds for no other values."""
    names = defaultdict(list)
    for symbol in sorted(proof.statement.free_symbols, key=str):
        if type(symbol) is Symbol:
            given = sorted(symbol._assumptions_orig.items())
            kinds = [f"{kind}={on}" for kind, on in given if kind not in ("real", "commutative")]
            names[", ".join(kinds)].append(symbol.name)
    return [
        items.sentence(text("notebook.declared", names=", ".join(group), kinds=kinds))
        for kinds, group in names.items()
        if kinds
    ]


def refuted(found: Refutation, *more: Item) -> Item:
    words = items.parts(text(f"notebook.attempt.{'entry' if found.marks_entry() else 'point'}"))
    formula = items.tex(found.short_latex())
    return items.card("false", text("notebook.level.false"), words, formula, *more)


def refused(refusal: NotProved, *places: Item) -> Item:
    """Only a counterexample makes a statement false."""
    reason = items.text(str(refusal))
    if (found := refusal.counterexample) is None:
        words = items.parts(text("notebook.attempt.reason", reason=""))
        return items.card("undecided", text("notebook.level.undecided"), words, reason, *places)
    states_itself = found.short_latex() != found.summary_latex()
    return refuted(found, *([] if states_itself else [reason]), *places)


def published(forms: Mapping[str, str]) -> Item:
    """What `say`, `table` and their like hand to IPython."""
    markdown = forms.get("text/markdown", "")
    if markdown.startswith("| "):  # the library escapes every other bar
        head, _, *rows = (
            [items.parts(html.unescape(cell.strip())) for cell in line.split("|")[1:-1]]
            for line in markdown.splitlines()
        )
        return items.table(head if any(head) else [], rows)
    if "text/latex" in forms:
        return _latex(forms["text/latex"])
    return items.sentence(forms.get("text/plain", markdown))


def _latex(latex: str) -> Item:
    formula = latex.strip().strip("$")
    is_one_formula = latex.strip().startswith("$") and "$" not in formula
    return items.tex(formula) if is_one_formula else items.sentence(latex)
