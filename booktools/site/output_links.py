"""The links that cells put out are relative to their page, but a notebook travels alone.

So they lead to the published site, or, if there is none, give way to the name of their place.
"""

import re
from html import escape

from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from booktools.editions import words
from booktools.site.pages import language, numbered_title

ADDRESS = r"\.\./\.\./(?P<page>book/\w+/[\w-]+)\.html(?:#(?P<label>[\w-]+))?"
LINKS = {
    "text/html": re.compile(rf'<a href="{ADDRESS}"[^>]*>(?P<text>.*?)</a>'),
    "text/markdown": re.compile(rf"\[(?P<text>[^\[\]]*)\]\({ADDRESS}\)"),
    "text/plain": re.compile(rf"(?P<text>){ADDRESS}"),
}


def place(env: BuildEnvironment, page: str, label: str) -> str:
    """Such as "6. All the words at once › Padding and masks"."""
    if page not in env.titles:  # in a draft
        return page
    chapter = numbered_title(env, page)
    _, _, section = env.domaindata["std"]["labels"].get(label, ("", "", ""))
    return chapter if chapter.endswith(section) else f"{chapter} › {section}"


def relinked(app: Sphinx, kind: str, text: str) -> str:
    if site := app.config.html_baseurl.rstrip("/"):
        return re.sub(ADDRESS, lambda address: site + address[0].removeprefix("../.."), text)

    def named(link: re.Match[str]) -> str:
        name = place(app.env, link["page"], link["label"])
        if not link["text"]:
            return name
        return words(language(app.config))["in_book"].format(text=link["text"], place=escape(name))

    return LINKS[kind].sub(named, text)


def relink(app: Sphinx, output: NotebookNode) -> None:
    if "text" in output:  # what a cell printed
        output.text = relinked(app, "text/plain", output.text)
    for kind in LINKS.keys() & output.get("data", {}).keys():
        output.data[kind] = relinked(app, kind, output.data[kind])
