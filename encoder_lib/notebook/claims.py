"""A claim's line on the page. The ledger is collected from these lines' `data-claim`."""

import html
import json
from collections.abc import Mapping, Sequence
from typing import Any

from encoder_lib.checks import Measurement, Result
from encoder_lib.messages import paragraph, text
from encoder_lib.notebook import fold
from encoder_lib.notebook.fold import Passage, Twin
from encoder_lib.notebook.output import inline_html, inline_markdown, publish
from encoder_lib.proof import Proof, Refutation
from encoder_lib.versions import versions

Evidence = Proof | Refutation | Result | Measurement

LEVELS = ("all", "fixed", "checked", "measured")  # strongest first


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
    more: dict[str, object] = {"twins": [sentence for sentence, _ in twins]}
    if level == "fixed" and any(isinstance(item, Refutation) for item in evidence):
        more["example"] = True
    if ran := [item for item in (*evidence, *of_library) if isinstance(item, Result | Measurement)]:
        places = dict.fromkeys(item.place for item in ran if item.place)
        more |= {"runs": [place._asdict() for place in places], "versions": versions()}
    passages = fold.of_evidence(proofs, twins, ran)
    record(id, level, "holds", _scope(evidence, of_library), [*passages], **more)


def record(
    id: str, level: str, status: str, scope: str, passages: Sequence[Passage] = (), **more: Any
) -> None:
    statement = text(f"claim.{id}")
    plain = _plain(id) or statement
    entry: dict[str, object] = {"id": id, "level": level, "status": status, "plain": plain}
    entry |= {"statement": statement, "scope": scope, "twins": [], **more}
    badge = status if status != "holds" else "example" if more.get("example") else level
    word = text(f"notebook.level.{badge}")
    used = ", ".join(f"{name} {version}" for name, version in more.get("versions", {}).items())
    exact = Passage(statement, label=text("notebook.exactly"), kind="statement")
    folded = [*[exact] * (plain != statement), Passage(scope, kind="scope", title=used), *passages]
    data = html.escape(json.dumps(entry, ensure_ascii=False))
    publish(
        f'<div class="claim" id="{html.escape(id)}" data-claim="{data}">'
        f'<span class="claim-level claim-{badge}"><b>{word}</b></span> '
        f'<span class="claim-plain">{inline_html(plain)}</span>{fold.as_html(folded)}</div>',
        f"**{word}** · {inline_markdown(plain)}\n\n{fold.as_markdown(folded)}",
        f"[{word}] {id}: {plain}{fold.as_text(folded)}",
    )


def _plain(id: str) -> str | None:
    try:  # `text` tells the build of a missing message too, so adding it reruns the chapter
        return text(f"plain.{id}")
    except KeyError:
        return None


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
    if sizes := sizes_of(evidence):
        sentences.append(text("notebook.scope.fixed", sizes=sizes))
    elif any(isinstance(item, Proof) for item in evidence):
        sentences.append(text("notebook.scope.rest" if example else "notebook.scope.all"))
    sentences += [str(item) for item in evidence if isinstance(item, Result | Measurement)]
    if general := any(isinstance(item, Proof) and not item.fixed_sizes for item in of_library):
        sentences.append(text("notebook.scope.library-all"))
    if sizes := sizes_of(of_library):
        key = "library-more" if general else "library"
        sentences.append(text(f"notebook.scope.{key}", sizes=sizes))
    for item in of_library:
        if isinstance(item, Result):
            sentences += [text("notebook.scope.library-checked"), str(item)]
    return paragraph(sentences)


def sizes_of(items: Sequence[Evidence]) -> str:
    shapes = {shape for item in items if isinstance(item, Proof) for shape in item.fixed_sizes}
    return ", ".join("×".join(map(str, shape)) for shape in sorted(shapes))
