"""A claim's line on the page. The ledger is collected from these lines' `data-claim`."""

import html
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from encoder_lib.checks import Measurement, Result
from encoder_lib.devices import versions
from encoder_lib.messages import paragraph, text
from encoder_lib.notebook.output import (
    formula,
    inline_html,
    inline_markdown,
    markdown_formula,
    publish,
)
from encoder_lib.proof import Proof, Refutation, display

Evidence = Proof | Refutation | Result | Measurement
Twin = tuple[str | None, Refutation]  # the false statement in words, and its counterexample

LEVELS = ("all", "fixed", "checked", "measured")  # strongest first


class Passage(NamedTuple):
    """A part of a claim's fold: a sentence and its formulas, or the statement of a false twin."""

    words: str
    formulas: Sequence[str] = ()
    is_twin: bool = False


class ClaimFailed(AssertionError):
    """The evidence contradicts the claim."""

    def __init__(self, id: str, evidence: Evidence) -> None:
        super().__init__(f"the claim {id!r} does not hold. {evidence}")
        self.id = id


def claim(
    id: str,
    *evidence: Evidence,
    twin: Mapping[str, Refutation] | Refutation | Sequence[Refutation] = (),
    library: Proof | Result | Sequence[Proof | Result] = (),
) -> None:
    """Record the claim `id` at the level of its weakest evidence, or raise if that fails.

    A proof needs a `twin`: `{key: refute(…)}`, a near miss that the message `twin.<key>` states.
    `library` holds proofs or checks of the same statement about the shipped code; they must hold
    too, and leave the level as it is.
    """
    twins = _twins(twin)
    of_library = library if isinstance(library, Sequence) else [library]
    if not evidence:
        raise ValueError(f"the claim {id!r} has no evidence")
    level = max(map(_level, evidence), key=LEVELS.index)
    for item in (*evidence, *of_library):
        _level(item)  # refuses what is no evidence
        if isinstance(item, Result | Measurement) and not item.holds:
            raise ClaimFailed(id, item)
    for item in evidence:
        if isinstance(item, Result) and item.id != id:
            raise ValueError(f"the claim {id!r} was given the result of the check {item.id!r}")
    if not all(isinstance(item, Refutation) for _, item in twins):
        raise TypeError(f"the twin of the claim {id!r} must come from refute")
    proofs = [item for item in evidence if isinstance(item, Proof)]
    if proofs and not twins:
        raise ValueError(f"the claim {id!r} is proved, so it needs a false twin")
    fold = _fold(proofs, twins) if twins else []
    more: dict[str, object] = {"twins": [sentence for sentence, _ in twins]}
    if level == "fixed" and any(isinstance(item, Refutation) for item in evidence):
        more["example"] = True
    if ran := [item for item in (*evidence, *of_library) if isinstance(item, Result | Measurement)]:
        places = dict.fromkeys(item.place for item in ran if item.place)
        more |= {"runs": [place._asdict() for place in places], "versions": versions()}
    record(id, level, "holds", _scope(evidence, of_library), fold, **more)


def record(
    id: str, level: str, status: str, scope: str, fold: Sequence[Passage] = (), **more: Any
) -> None:
    statement = text(f"claim.{id}")
    entry: dict[str, object] = {"id": id, "level": level, "status": status}
    entry |= {"statement": statement, "scope": scope, "twins": [], **more}
    badge = status if status != "holds" else "example" if more.get("example") else level
    word = text(f"notebook.level.{badge}")
    used = ", ".join(f"{name} {version}" for name, version in more.get("versions", {}).items())
    title = f' title="{html.escape(used)}"' if used else ""
    content = (
        f'<div class="claim" id="{html.escape(id)}" data-claim="{html.escape(json.dumps(entry))}">'
        f'<span class="claim-level claim-{badge}"><b>{word}</b></span> '
        f'<span class="claim-statement">{inline_html(statement)}</span> '
        f'<span class="claim-scope"{title}>{inline_html(scope)}</span>{_html(fold)}</div>'
    )
    line = f"**{word}** · {inline_markdown(statement)}\n\n{inline_markdown(scope)}"
    publish(content, line + _markdown(fold), f"[{word}] {id}: {statement} {scope}")


def _twins(twin: Mapping[str, Refutation] | Refutation | Sequence[Refutation]) -> list[Twin]:
    if isinstance(twin, Mapping):
        return [(text(f"twin.{key}"), item) for key, item in twin.items()]
    return [(None, item) for item in (twin if isinstance(twin, Sequence) else [twin])]


def _level(item: Evidence) -> str:
    if isinstance(item, Proof):
        return "fixed" if item.fixed_sizes else "all"
    for kind, level in ((Refutation, "fixed"), (Result, "checked"), (Measurement, "measured")):
        if isinstance(item, kind):
            return level
    raise TypeError(
        f"evidence of type {type(item).__name__} was given; it must be a proof, a refutation, "
        "a check's result or a measurement"
    )


def _scope(evidence: Sequence[Evidence], of_library: Sequence[Proof | Result]) -> str:
    sentences = []
    if example := any(isinstance(item, Refutation) for item in evidence):
        sentences.append(text("notebook.scope.example"))
    if sizes := _sizes(evidence):
        sentences.append(text("notebook.scope.fixed", sizes=sizes))
    elif any(isinstance(item, Proof) for item in evidence):
        sentences.append(text("notebook.scope.rest" if example else "notebook.scope.all"))
    sentences += [str(item) for item in evidence if isinstance(item, Result | Measurement)]
    if general := any(isinstance(item, Proof) and not item.fixed_sizes for item in of_library):
        sentences.append(text("notebook.scope.library-all"))
    if sizes := _sizes(of_library):
        key = "library-more" if general else "library"
        sentences.append(text(f"notebook.scope.{key}", sizes=sizes))
    for item in of_library:
        if isinstance(item, Result):
            sentences += [text("notebook.scope.library-checked"), str(item)]
    return paragraph(sentences)


def _sizes(items: Sequence[Evidence]) -> str:
    shapes = {shape for item in items if isinstance(item, Proof) for shape in item.fixed_sizes}
    return ", ".join("×".join(map(str, shape)) for shape in sorted(shapes))


def _fold(proofs: Sequence[Proof], twins: Sequence[Twin]) -> list[Passage]:
    needs = dict.fromkeys(need for proof in proofs for need in proof.conditions)
    conditions = [*dict.fromkeys(map(display.condition, needs))]
    key = "notebook.conditions" if conditions else "notebook.no-conditions"
    fold = [Passage(text(key), conditions)]
    for sentence, twin in twins:
        key = "notebook.false.entry" if twin.marks_entry() else "notebook.false.point"
        fold.append(Passage(sentence or text("notebook.false.unnamed"), is_twin=True))
        fold.append(Passage(text(key), [twin.short_latex()]))
    return fold


def _opening(passage: Passage, words: str) -> str:
    label = f"<b>{text('notebook.false.label')}</b>"
    return paragraph([label, words]) if passage.is_twin else words


def _details(content: str) -> str:
    return f"<details><summary>{text('notebook.details')}</summary>{content}</details>"


def _html(fold: Sequence[Passage]) -> str:
    content = ""
    for passage in fold:
        kind = ' class="claim-false"' if passage.is_twin else ""
        content += f"<p{kind}>{_opening(passage, inline_html(passage.words))}</p>"
        if line := " &emsp;".join(formula(rf"\displaystyle {one}") for one in passage.formulas):
            content += f'<div class="scroll">{line}</div>'
    return _details(content) if fold else ""


def _markdown(fold: Sequence[Passage]) -> str:
    blocks = []
    for passage in fold:
        blocks.append(_opening(passage, inline_markdown(passage.words)))
        blocks += map(markdown_formula, passage.formulas)
    # Within a tag, Markdown is read only between blank lines.
    return "\n\n" + _details("\n\n".join(["", *blocks, ""])) if fold else ""
