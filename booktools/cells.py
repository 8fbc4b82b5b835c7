"""A Chinese page holds a `{cell}` where its English twin has code, and gets that code from it."""

import re
from collections.abc import Iterable
from pathlib import Path

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from booktools.editions import read

HEADER = re.compile(r"\A---\n(.*?\n)---\n", re.DOTALL)  # of a page, or of a cell
#: What a figure's cell has to translate, and under which of its `mystnb` options.
TRANSLATED = {"alt": "image", "caption": "figure"}


def split(text: str) -> tuple[str, str]:
    """The YAML at the head of a page or a cell, and the rest."""
    header = HEADER.match(text)
    return (header[1], text[header.end() :]) if header else ("", text)


def fences(text: str, directive: str) -> list[Token]:
    tokens = MarkdownIt().parse(text)
    return [t for t in tokens if t.type == "fence" and t.info.startswith(f"{{{directive}}}")]


def replaced(text: str, old: list[Token], new: Iterable[str]) -> str:
    lines = text.split("\n")
    for fence, content in reversed(list(zip(old, new, strict=True))):
        lines[slice(*fence.map or ())] = [content]
    return "\n".join(lines)


def figure_of(options: dict) -> tuple[str, dict[str, str]]:
    """The name of a cell's figure, and its words."""
    shown = options.get("mystnb", {})
    words = {
        key: shown[part][key] for key, part in TRANSLATED.items() if key in shown.get(part, {})
    }
    return shown.get("figure", {}).get("name", ""), words


def placeholder(cell: Token) -> str:
    name, words = figure_of(yaml.safe_load(split(cell.content)[0]) or {})
    lines = yaml.safe_dump(words, allow_unicode=True, width=float("inf")) if words else ""
    return f"```{{cell}} {name}".rstrip() + f"\n{lines}```"


def without_code(page: str) -> str:
    """All that there is to translate in an English page."""
    body = split(page)[1]
    cells = fences(body, "code-cell")
    return replaced(body, cells, map(placeholder, cells))


def translated(cell: Token, place: Token, where: str) -> str:
    header, code = split(cell.content)
    options = yaml.safe_load(header) or {}
    name, english = figure_of(options)
    try:
        words = yaml.safe_load(place.content) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"{where}: this cell's words are not YAML. {error}") from error
    named = place.info.removeprefix("{cell}").strip()
    if named != name or not isinstance(words, dict) or words.keys() != english.keys():
        raise ValueError(f"{where}: the English cell in this place needs\n{placeholder(cell)}")
    for key, value in words.items():
        options["mystnb"][TRANSLATED[key]][key] = value
    header = f"---\n{yaml.safe_dump(options, allow_unicode=True)}---\n" if options else ""
    code = code.replace('setup("en")', 'setup("zh")')
    return f"{cell.markup}{cell.info}\n{header}{code}{cell.markup}"


def with_code(page: Path) -> str:
    """A page of either edition, as a MyST notebook."""
    page = page.absolute()
    text = read(page)
    if page.parent.name != "zh":
        return text
    if fences(text, "code-cell"):
        raise ValueError(
            f"{page} has a code cell; write {{cell}}, and the code in the English page"
        )
    front, english = split(read(page.parents[1] / "en" / page.name))
    cells, places = fences(english, "code-cell"), fences(text, "cell")
    # Before the counts are compared, as a figure out of place says more nearly where the fault is.
    filled = [
        translated(cell, place, f"{page}:{(place.map or [0])[0] + 1}")
        for cell, place in zip(cells, places, strict=False)
    ]
    if len(cells) != len(places):
        raise ValueError(f"{page} has {len(places)} cells, and the English page {len(cells)}")
    body = split(replaced(text, places, filled))[1]
    return f"---\n{front}---\n{body}" if front else body
