"""A built page's HTML as the plain Markdown that any Jupyter shows, cut at its code cells.

Working from the HTML means that references, numbers and captions are already resolved.
"""

import re

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter
from sphinx.config import Config

from booktools.editions import words
from booktools.site.pages import language

CELL = re.compile(r"^[> ]*@@cell (\d+)@@$", re.MULTILINE)
WEB_ONLY = ".headerlink, .toctree-wrapper, details.code, .figure-download, script, style"


def classes(element: Tag) -> list[str]:
    return [name for name in element.get_attribute_list("class") if name]


class Converter(MarkdownConverter):
    def __init__(self, said: dict[str, str], page_url: str) -> None:
        super().__init__(heading_style="atx", bullets="-", code_language_callback=self.language)
        self.said, self.page_url = said, page_url

    @staticmethod
    def language(pre: Tag) -> str:
        return "python" if pre.find_parent(class_="highlight-python") else ""

    def convert_span(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "caption-number" in classes(el) and not el.find_parent(class_="admonition-title"):
            return f"**{text.strip()}** "
        if "math" not in classes(el):
            return text
        latex = " ".join(el.get_text()[2:-2].split())
        if el.find_parent("table"):  # where a bar would end the column
            latex = latex.replace(r"\|", r"\Vert ").replace("|", r"\vert ")
        return f"${latex.strip()}$"

    def convert_div(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "math" in classes(el):
            number, _, latex = el.get_text().partition(r"\[")
            tag = rf" \tag{{{number.strip()[1:-1]}}}" if number.strip() else ""
            return f"\n\n$${' '.join(latex.strip()[:-2].split())}{tag}$$\n\n"
        if "admonition" in classes(el):
            return self.convert_blockquote(el, text, parent_tags)  # type: ignore[attr-defined]
        return f"\n\n{text.strip()}\n\n"

    def convert_p(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        text = " ".join(text.split())  # some Jupyters keep a line break, or start a list at one
        if "admonition-title" in classes(el):
            text = f"**{text}**"
        return text if "_inline" in parent_tags else f"\n\n{text}\n\n"

    def bold(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Markdown's ** fails beside Chinese punctuation, so bold text that has any is HTML."""
        return f"**{text}**" if text.isascii() else f"<b>{text}</b>"

    convert_strong = convert_b = bold

    def convert_dt(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n**{text.strip()}**\n\n"

    def convert_dd(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text.strip()}\n\n"

    convert_section = convert_dd

    def convert_aside(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """A footnote, with its number on its first line."""
        return "\n\n" + re.sub(r"^(\[\d+\])\s+", r"\1 ", text.strip()) + "\n\n"

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        href = str(el.get("href", "#"))
        if ":" not in href.partition("/")[0]:
            if href.startswith("#") or not self.page_url:
                return text  # a notebook travels alone, so it can link only to a published site
            href = f"{self.page_url}/{href}"
        return f"[{text}]({href})"

    def convert_summary(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return ""

    def convert_details(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """A fold cannot span cells, so each stretch of a solution's prose gets its own."""
        title, pieces = el.select("summary")[0].get_text(), []
        for piece in re.split(r"(@@cell \d+@@)", text):
            if piece.startswith("@@cell"):
                pieces.append(piece)
            elif piece.strip() or not pieces:
                pieces.append(
                    f"<details><summary>{title}</summary>\n\n{piece.strip()}\n\n</details>"
                )
                title = self.said["solution_continued"]
        return "\n\n" + "\n\n".join(pieces) + "\n\n"


def convert(soup: BeautifulSoup, config: Config) -> list[str | int]:
    """The page in order: Markdown, and for each code cell its index."""
    edition, site = language(config), config.html_baseurl.rstrip("/")
    for element in soup.select(WEB_ONLY):
        element.extract()
    for cell in soup.select("div.cell"):
        index = next(name for name in classes(cell) if name.startswith("index-"))[len("index-") :]
        mark = soup.new_tag("p", string=f"@@cell {index}@@")
        cell.replace_with(mark, *cell.select("figcaption p"))
    converter = Converter(words(edition), site and f"{site}/book/{edition}")
    before, *rest = CELL.split(converter.convert_soup(soup))
    parts: list[str | int] = [before]
    for index, after in zip(rest[0::2], rest[1::2], strict=True):
        parts += [int(index), after]
    trimmed = [
        re.sub(r"\A(>?\s*\n)+|(\n>?\s*)+\Z", "", p) if isinstance(p, str) else p for p in parts
    ]
    return [part for part in trimmed if part != ""]
