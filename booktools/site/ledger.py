"""The ledger: every claim that a cell put out in this build, as a page and as `claims.json`."""

import json
from collections import Counter
from collections.abc import Iterator
from html import escape
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from docutils import nodes
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import ExtensionError
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from booktools.editions import read, words
from booktools.site.pages import html_outputs, language, numbered_title, reading_order, write
from encoder_lib.messages import catalogue

logger = logging.getLogger(__name__)

KINDS = ("all", "fixed", "example", "checked", "measured", "not-run")
FILES = {"en": "claims.json", "zh": "claims.zh.json"}
#: A claim's line on the ledger's page, and the files that its fold links to there.
FOR_THE_PAGE = ("row", "shared")


class ledger(nodes.General, nodes.Element):
    """Where the ledger goes, once every page has run."""


class Ledger(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        return [ledger()]


def read_claim(element: Tag, docname: str) -> dict:
    """A claim's entry in `claims.json`, with the keys of `FOR_THE_PAGE` besides."""
    claim = json.loads(str(element["data-claim"]))
    level, plain = (element.select(f".claim-{part}")[0] for part in ("level", "plain"))
    folded = "".join(map(str, element.select("summary, .claim-statement, .claim-scope")))
    place = f"{docname}.html#{claim['id']}"
    link = f'<a href="{escape(Path(place).name)}">{plain}</a>'
    name = f"<p><code>{escape(claim['id'])}</code></p>"
    fold = f"<details>{folded}{name}</details>"
    row = f'<li data-level="{badge_of(claim)}">{level} {link}{fold}</li>'
    shared = [str(link["data-file"]) for link in element.select(".claim-shared [data-file]")]
    return claim | {"page": place, "row": row, "shared": shared}


def collect(app: Sphinx, doctree: nodes.document) -> None:
    claims = app.env.metadata[app.env.docname]["claims"] = [
        read_claim(element, app.env.docname)
        for output in html_outputs(doctree)
        for element in BeautifulSoup(output.astext(), "html.parser").select("[data-claim]")
    ]
    if taken := sorted({claim["id"] for claim in claims} & set(doctree.ids)):
        message = f"a claim has the id of a label or a heading: {', '.join(taken)}"
        logger.warning(message, location=app.env.docname)


def by_page(env: BuildEnvironment) -> dict[str, list[dict]]:
    return {name: claims for name in reading_order(env) if (claims := env.metadata[name]["claims"])}


def every_claim(env: BuildEnvironment) -> list[dict]:
    return [claim for claims in by_page(env).values() for claim in claims]


def refuse_duplicates(app: Sphinx, env: BuildEnvironment) -> None:
    first: dict[str, dict] = {}
    for claim in every_claim(env):
        if (other := first.setdefault(claim["id"], claim)) is not claim:
            raise ExtensionError(
                f"the claim {claim['id']} is made twice: at {other['page']} and {claim['page']}"
            )


def badge_of(claim: dict) -> str:
    if claim["status"] != "holds":
        return claim["status"]
    return "example" if claim.get("example") else claim["level"]


def badges(claims: list[dict], edition: str) -> dict[str, str]:
    """The badges that these claims have, strongest first, and their words."""
    used = set(map(badge_of, claims))
    return {name: catalogue()[f"notebook.level.{name}"][edition] for name in KINDS if name in used}


def summary(claims: list[dict], edition: str) -> str:
    counts = Counter(map(badge_of, claims))
    items = [f"<li><b>{len(claims)}</b> {words(edition)['ledger_total']}</li>"]
    items += [
        f'<li class="claim-{name}"><b>{counts[name]}</b> {badge}</li>'
        for name, badge in badges(claims, edition).items()
    ]
    return f'<ul class="ledger-summary">{"".join(items)}</ul>'


def shared_code(app: Sphinx) -> Iterator[str]:
    """The code that many checks use. It stands here once, and their folds link to it."""
    files = sorted({file for claim in every_claim(app.env) for file in claim["shared"]})
    if files:
        title = catalogue()["notebook.source.shared-title"][language(app.config)]
        yield f'<h2 id="shared-code">{title}</h2>'
    for file in files:
        yield f'<h3 id="shared-{Path(file).stem}"><code>{escape(file)}</code></h3>'
        yield highlight(read(Path(app.srcdir, file)), PythonLexer(), HtmlFormatter())


def fill(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    for node in list(doctree.findall(ledger)):
        claims, edition = every_claim(app.env), language(app.config)
        chapters = [
            {"name": Path(name).name, "title": numbered_title(app.env, name), "claims": its_claims}
            for name, its_claims in by_page(app.env).items()
        ]
        context = {
            "words": words(edition),
            "summary": summary(claims, edition),
            "badges": badges(claims, edition),
            "chapters": chapters,
            "shared_code": "".join(shared_code(app)),
        }
        html = app.builder.templates.render("ledger.html", context)
        node.replace_self(nodes.raw(text=html, format="html"))


def add_filter(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    if 'class="ledger-filter"' in context.get("body", ""):
        # Before MathJax, so that the filter reads the formulas as they were typed.
        app.add_js_file("ledger.js", priority=400, loading_method="defer")


def write_json(app: Sphinx, exception: Exception | None) -> None:
    file = Path(app.outdir) / FILES[language(app.config)]
    if exception:
        file.unlink(missing_ok=True)  # the last build's claims no longer stand
    else:
        claims = [
            {k: v for k, v in c.items() if k not in FOR_THE_PAGE} for c in every_claim(app.env)
        ]
        content = {"format": 1, "claims": claims}
        write(file, json.dumps(content, ensure_ascii=False, indent=1) + "\n")


def setup(app: Sphinx) -> None:
    app.add_directive("ledger", Ledger)
    app.connect("doctree-read", collect)
    app.connect("env-check-consistency", refuse_duplicates)
    app.connect("doctree-resolved", fill)
    app.connect("html-page-context", add_filter)
    app.connect("build-finished", write_json)
