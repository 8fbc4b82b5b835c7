"""Shows how a call of the proof kit ended: proved, false or undecided."""

import html
from collections.abc import Callable
from typing import Any

from encoder_lib.messages import text
from encoder_lib.notebook import output
from encoder_lib.notebook.claims import sizes_of
from encoder_lib.proof import NotProved, Proof, Refutation


def attempt(prove: Callable[..., Proof | Refutation], /, *arguments: Any, **options: Any) -> None:
    """Call a function of the kit, as in `attempt(prove_equal, left, right)`, and show the outcome.

    That is the proof, a counterexample, or the reason why the kit found neither. `NotProved` is
    not raised, and nothing is claimed: this is for an exercise, whose first guess is wrong.
    """
    if not callable(prove):
        raise TypeError(text("notebook.attempt.usage"))
    try:
        outcome = prove(*arguments, **options)
    except NotProved as refusal:
        show_outcome(refusal)
    else:
        show_outcome(outcome)


def show_outcome(outcome: Proof | Refutation | NotProved) -> None:
    """Only a counterexample makes a statement false. Any other refusal leaves it undecided."""
    if isinstance(outcome, NotProved):
        if outcome.counterexample is None:
            return _show("undecided", text("notebook.attempt.reason", reason=outcome))
        outcome = outcome.counterexample
    if isinstance(outcome, Refutation):
        where = "entry" if outcome.marks_entry() else "point"
        return _show("false", text(f"notebook.attempt.{where}"), outcome.short_latex())
    if not isinstance(outcome, Proof):
        raise TypeError(text("notebook.attempt.usage"))
    sizes = sizes_of([outcome])
    level = "fixed" if sizes else "all"
    return _show(level, text(f"notebook.scope.{level}", sizes=sizes), outcome.latex())


def _show(state: str, words: str, latex: str = "") -> None:
    label = text(f"notebook.level.{state}")
    page = f"<p><b>{label}</b> · {html.escape(words)}</p>"
    markdown, plain = f"**{label}** · {output.inline_markdown(words)}", f"{label} · {words}"
    if latex:
        page += '<div class="scroll">' + output.formula(rf"\displaystyle {latex}") + "</div>"
        markdown += f"\n\n{output.markdown_formula(latex)}"
        plain += f"\n{latex}"
    output.publish(f'<div class="attempt attempt-{state}">{page}</div>', markdown, plain)
