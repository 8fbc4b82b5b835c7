"""Give a section the same id in both editions: the one that its English heading makes."""

from collections.abc import Iterator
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


class ShareIds(SphinxTransform):
    default_priority = 700  # after footnotes have their ids, before Sphinx notes any

    def apply(self, **kwargs: Any) -> None:
        page = Path(self.env.doc2path(self.env.docname))
        english = [*headings(page.parents[1] / "en" / page.name, self.env.myst_config)]
        here = [*sections(self.document)]
        wanted = [("#" * heading.depth, heading.title) for heading in english]
        found = [("#" * depth, section[0].astext()) for depth, section in here]
        for theirs, ours in zip_longest(wanted, found, fillvalue=("nothing",)):
            if theirs[0] != ours[0]:
                raise ExtensionError(
                    f"{self.env.docname}: the headings do not pair with the English page's. "
                    f"It has {' '.join(ours)} where that has {' '.join(theirs)}"
                )
        for heading, (_, section) in zip(english, here, strict=True):
            section["ids"] = [*dict.fromkeys([heading.id, *section["ids"]])]
            self.document.ids[heading.id] = section


def setup(app: Sphinx) -> None:
    app.add_transform(ShareIds)
