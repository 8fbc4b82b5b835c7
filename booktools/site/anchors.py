"""Give a section the same id in both editions, that of its English heading, and keep old ids."""

import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from docutils import nodes
from markdown_it.renderer import RendererHTML
from myst_parser.config.main import MdParserConfig
from myst_parser.parsers.mdit import create_md_parser
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError
from sphinx.transforms import SphinxTransform

from booktools.editions import read
from booktools.site.pages import language


class Heading(NamedTuple):
    depth: int
    title: str
    id: str


def headings(page: Path, config: MdParserConfig) -> Iterator[Heading]:
    """An English page's headings. The id is made of the title, or is the label if that is taken."""
    tokens = create_md_parser(config, RendererHTML).parse(read(page))
    taken, label = set(), ""
    for token, following in pairwise(tokens):
        if token.type == "myst_target":
            taken.add(label := nodes.make_id(token.content))
            continue
        if token.type == "heading_open" and token.level == 0:
            title = "".join(part.content for part in following.children or ())
            name = nodes.make_id(title)
            if not (name := name if name and name not in taken else label):
                raise ExtensionError(f"{page}: the heading {title!r} needs a label to have an id")
            taken.add(name)
            yield Heading(int(token.tag[1]), title, name)
        label = ""


def sections(parent: nodes.Element, depth: int = 1) -> Iterator[tuple[int, nodes.section]]:
    """Those that headings open. An exercise has a section inside it too."""
    for child in parent.children:
        if isinstance(child, nodes.section):
            yield depth, child
            yield from sections(child, depth + 1)


def check_pairing(docname: str, document: nodes.document, english: list[Heading]) -> None:
    wanted = [("#" * heading.depth, heading.title) for heading in english]
    found = [("#" * depth, section[0].astext()) for depth, section in sections(document)]
    for theirs, ours in zip_longest(wanted, found, fillvalue=("nothing",)):
        if theirs[0] != ours[0]:
            raise ExtensionError(
                f"{docname}: the headings do not pair with the English page's. "
                f"It has {' '.join(ours)} where that has {' '.join(theirs)}"
            )


def lasting_ids(
    document: nodes.document, english: list[Heading]
) -> Iterator[tuple[nodes.Element, list[str]]]:
    """Each section and footnote mark, and its ids. None of them depends on the page's order."""
    for heading, (_, section) in zip(english, sections(document), strict=True):
        labels = [document.nameids[name] for name in section["names"] if document.nametypes[name]]
        yield section, [*dict.fromkeys([heading.id, *labels])]
    for footnote in document.findall(nodes.footnote):
        marks = [document.ids[id] for id in footnote["backrefs"]]
        first = f"{footnote['ids'][0]}-mark"
        footnote["backrefs"] = [f"{first}-{n + 1}" if n else first for n in range(len(marks))]
        yield from zip(marks, ([id] for id in footnote["backrefs"]), strict=True)


@cache
def old_anchors() -> dict[str, dict[str, dict[str, str]]]:
    """By edition and page, each id of the past, and today's id of the thing that it named."""
    return tomllib.loads(read(Path(__file__).with_name("old_anchors.toml")))


class ShareIds(SphinxTransform):
    default_priority = 700  # after footnotes have their ids, before Sphinx notes any

    def apply(self, **kwargs: Any) -> None:
        page = Path(self.env.doc2path(self.env.docname))
        myst = self.env.myst_config  # type: ignore[attr-defined]
        english = [*headings(page.parents[1] / "en" / page.name, myst)]
        check_pairing(self.env.docname, self.document, english)
        old = old_anchors()[language(self.config)].get(page.stem, {})
        for node, ids in list(lasting_ids(self.document, english)):
            node["ids"] = ids + [id for id, today in old.items() if today in ids]
            self.document.ids.update(dict.fromkeys(node["ids"], node))


def setup(app: Sphinx) -> None:
    app.add_transform(ShareIds)
