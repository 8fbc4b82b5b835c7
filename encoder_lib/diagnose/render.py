"""Lays a report out: as plain text for a terminal, as HTML for a notebook."""

import re
import unicodedata
from dataclasses import dataclass
from html import escape
from pathlib import Path
from pprint import pformat

from encoder_lib.diagnose.example import Example
from encoder_lib.messages import paragraph, text

COLOURS = {
    "correct": "#009e73",
    "variant": "#0072b2",
    "wrong": "#d55e00",
    "unchecked": "#999999",
    "unwritten": "#999999",
}


@dataclass(frozen=True)
class Finding:
    """One paragraph of a report, the reader's line that it is about, and the section to read."""

    id: str | None
    message: str
    link: str | None
    kind: str  # "mistake", "variant", "warning", "problem" or "correct"
    file: str | None = None
    line: int | None = None
    cell: int | None = None
    source: str | None = None


@dataclass(frozen=True)
class Sheet:
    """What a report shows, from the top down. What is empty is left out."""

    state: str  # a key of `COLOURS`
    headline: str
    description: str
    findings: list[Finding]
    remarks: list[str]
    example: Example | None
    printed: str


def as_text(sheet: Sheet) -> str:
    paragraphs = [sheet.headline]
    if sheet.description:
        paragraphs.append(sheet.description)
    for finding in sheet.findings:
        lines = [_named(finding, f"[{finding.id}]", finding.message)]
        if finding.line:
            lines.append(f"{_place(finding)}\n    {finding.source}".rstrip())
        if finding.link:
            lines.append(text("diagnose.read", link=finding.link))
        paragraphs.append("\n".join(lines))
    paragraphs += sheet.remarks
    if example := sheet.example:
        paragraphs.append(f"{text('diagnose.example.input')}\n{_indent(_inputs(example))}")
        paragraphs.append(f"{_caption(example)}\n{_indent(_text_table(sheet, example))}")
    if sheet.printed:
        paragraphs.append(f"{text('diagnose.printed')}\n{_indent(sheet.printed)}")
    return harmless("\n\n".join(paragraphs))


def harmless(words: str) -> str:
    """The reader's own text must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", words)


def as_html(sheet: Sheet) -> str:
    blocks = [f"<p><strong>{escape(sheet.headline)}</strong></p>"]
    if sheet.description:
        blocks.append(f"<p>{escape(sheet.description)}</p>")
    for finding in sheet.findings:
        words = (escape if finding.kind == "problem" else _with_code)(finding.message)
        words = _named(finding, f"<code>{finding.id}</code>", words)
        blocks.append(f"<p>{paragraph([words, _anchor(finding.link)])}</p>")
        if finding.line:
            blocks.append(_pre(paragraph([_place(finding), finding.source or ""])))
    blocks += [f"<p>{_with_code(remark)}</p>" for remark in sheet.remarks]
    if example := sheet.example:
        caption = escape(f"{_caption(example)} {text('diagnose.example.bold')}")
        blocks.append(f"<p>{caption}</p>{_html_table(sheet, example)}")
        summary = escape(text("diagnose.example.input"))
        blocks.append(f"<details><summary>{summary}</summary>{_pre(_inputs(example))}</details>")
    if sheet.printed:
        blocks.append(f"<p>{escape(text('diagnose.printed'))}</p>{_pre(sheet.printed)}")
    style = f"border-left:4px solid {COLOURS[sheet.state]};padding-left:1em;overflow-wrap:anywhere"
    # The classes keep MathJax from reading a dollar sign in the reader's text as a formula.
    classes = "diagnosis tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}" style="{style}">{"".join(blocks)}</div>'


def _named(finding: Finding, name: str, message: str) -> str:
    if finding.id is None:
        return message
    kind = text(f"diagnose.kind.{finding.kind}")
    return text("diagnose.finding", kind=kind, name=name, message=message)


def _place(finding: Finding) -> str:
    file = Path(finding.file or "")
    shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file.name
    kind = "notebook" if finding.cell else "file" if finding.file else "cell"
    return text(f"diagnose.line.{kind}", file=shown, cell=finding.cell, number=finding.line)


def _inputs(example: Example) -> str:
    return "\n".join(
        f"{name} = "
        + (value if isinstance(value, str) else pformat(value, width=80)).replace(
            "\n", "\n" + " " * len(f"{name} = ")
        )
        for name, value in example.inputs.items()
    )


def _caption(example: Example) -> str:
    index = [f"{span[0]}:{span[-1] + 1}" for span in (example.rows, example.columns)]
    if example.sentence is not None:
        index.insert(0, str(example.sentence))
    kind = "padded" if "padding" in example.inputs else "output"
    return text(f"diagnose.example.{kind}", index=", ".join(index))


def _sides(sheet: Sheet, example: Example) -> dict[str, list[list[str]]]:
    """The two tables of numbers, by heading."""
    right = "paper" if sheet.state == "variant" else "right"
    return {
        text(f"diagnose.example.{side}"): [
            [f"{number:.4f}" if abs(number) < 1e4 else f"{number:.1e}" for number in row]
            for row in rows
        ]
        for side, rows in (("yours", example.yours), (right, example.expected))
    }


def _text_table(sheet: Sheet, example: Example) -> str:
    columns = []
    for heading, rows in _sides(sheet, example).items():
        width = max(len(number) for row in rows for number in row)
        lines = [" ".join(number.rjust(width) for number in row) for row in rows]
        wide = sum(unicodedata.east_asian_width(character) == "W" for character in heading)
        columns.append([heading.ljust(len(lines[0]) - wide), *lines])
    marks = ["", *("  *" if any(row) else "" for row in example.differs)]
    lines = [f"{a}  |  {b}{mark}".rstrip() for a, b, mark in zip(*columns, marks, strict=True)]
    return "\n".join([*lines, text("diagnose.example.star")])


def _html_table(sheet: Sheet, example: Example) -> str:
    """The two sides stand beside each other, or on a phone one above the other."""
    tables = []
    for heading, rows in _sides(sheet, example).items():
        body = "".join(
            "<tr>"
            + "".join(
                f'<td style="padding:.2em .4em;font-weight:{700 if differs else 400}">{number}</td>'
                for number, differs in zip(row, flags, strict=True)
            )
            + "</tr>"
            for row, flags in zip(rows, example.differs, strict=True)
        )
        head = f'<tr><th colspan="{len(example.columns)}">{escape(heading)}</th></tr>'
        table = f'<table class="numbers"><thead>{head}</thead><tbody>{body}</tbody></table>'
        tables.append(f'<div class="scroll">{table}</div>')
    style = "display:flex;flex-wrap:wrap;gap:0 2em;white-space:nowrap"
    return f'<div style="{style}">{"".join(tables)}</div>'


def _anchor(address: str | None) -> str:
    if address is None:
        return ""
    if address.startswith(("file:", "book/")):  # a notebook cannot follow these
        return _with_code(text("diagnose.read", link=f"`{address}`"))
    return f'<a href="{escape(address)}">{escape(text("diagnose.read-section"))}</a>'


def _with_code(message: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", escape(message))


def _pre(code: str) -> str:
    return (
        f'<pre style="white-space:pre-wrap;margin:0 0 1.2em">{escape(code)}</pre>' if code else ""
    )


def _indent(lines: str) -> str:
    return "    " + lines.replace("\n", "\n    ")
