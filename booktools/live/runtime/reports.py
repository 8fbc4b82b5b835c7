"""The checker's report as items for the page: what its HTML holds, with the mistake first."""

import linecache
from collections.abc import Iterator

from booktools.live.runtime import items
from booktools.live.runtime.errors import CELL
from booktools.live.runtime.items import Item
from encoder_lib.diagnose import render, report
from encoder_lib.diagnose.example import Example
from encoder_lib.messages import paragraph, text


def reported(found: report.Report) -> Item:
    sheet = report._sheet(found)
    content = [item for finding in sheet.findings for item in _finding(finding)]
    content += [items.sentence(said) for said in (sheet.description, *sheet.remarks) if said]
    if sheet.example:
        content += _example(sheet, sheet.example)
    if sheet.printed:
        content += [items.sentence(text("diagnose.printed")), items.text(sheet.printed)]
    if found.problem and found.problem.kind == "needs-torch":
        content.append(items.OFFER)
    return items.card(sheet.state, sheet.headline, [], *content)


def _finding(finding: render.Finding) -> Iterator[Item]:
    is_readers = finding.kind == "problem"  # it may quote an error of theirs
    said = [("text", finding.message)] if is_readers else items.parts(finding.message)
    if finding.id:
        kind = text(f"diagnose.kind.{finding.kind}")
        name = [("strong", kind), ("text", " "), ("code", finding.id)]
        yield {"type": "sentence", "parts": name}
    link = finding.link and {"path": finding.link, "text": text("diagnose.read-section")}
    yield {"type": "sentence", "parts": said, "link": link}
    if finding.line and _is_in_cell(finding.line, finding.source or ""):
        yield items.place(finding.line, finding.source or "")


def _is_in_cell(number: int, source: str) -> bool:
    """A report does not say whether a line is the cell's or an earlier one's."""
    return linecache.getline(CELL, number).strip() == source


def _example(sheet: render.Sheet, example: Example) -> Iterator[Item]:
    yield items.sentence(paragraph([render._caption(example), text("diagnose.example.bold")]))
    tables = [
        items.table(
            [[("text", heading)]],
            (
                [[("strong" if differs else "text", n)] for n, differs in zip(*row, strict=True)]
                for row in zip(rows, example.differs, strict=True)
            ),
        )
        for heading, rows in render._sides(sheet, example).items()
    ]
    yield {"type": "beside", "items": tables}
    inputs = items.text(render._inputs(example))
    yield {"type": "fold", "text": text("diagnose.example.input"), "items": [inputs]}
