"""The rows as a CSV file, in which no spreadsheet takes a student's text for anything else."""

import csv
import os
import re
from collections.abc import Iterator
from pathlib import Path

from encoder_lib.diagnose.files.printing import remark, visible, word_for
from encoder_lib.diagnose.files.submissions import Row, state_of
from encoder_lib.diagnose.files.targets import CannotLoad
from encoder_lib.diagnose.files.worksheets.tasks import TASKS, Task
from encoder_lib.messages import LANGUAGES, catalogue, text

LONGEST_CELL = 30_000  # Excel's limit is 32,767
COLUMNS = ("file", "student", "result", "correct", "out-of", "unchecked")
# A name that is not like this might be a number, a date or a truth value: 007, 1-2, MAY1, TRUE.
PLAIN_NAME = re.compile(r"\w.*\.(ipynb|py|html|pdf|docx|txt|zip)", re.IGNORECASE)
PLAIN_STUDENT = re.compile(r"(?!(true|false)$)[^\W\d]\D*|", re.IGNORECASE)


def check_destination(path: Path) -> None:
    """Only an earlier table is ever replaced."""
    if path.suffix.lower() != ".csv":
        raise CannotLoad(text("worksheets.usage.suffix", path=visible(str(path))))
    is_new = not os.path.lexists(path)
    try:
        with path.open("a+b") as file:
            file.seek(0)
            start = file.read(100).decode("utf-8-sig", "replace").replace('"', "")
        if is_new:
            path.unlink()
    except OSError as error:
        raise _unwritable(path, error) from None
    words = [catalogue()[f"worksheets.column.{name}"] for name in COLUMNS[:3]]
    headers = tuple(",".join(word[each] for word in words) for each in LANGUAGES)
    if start and not start.startswith(headers):
        raise CannotLoad(text("worksheets.usage.exists", path=visible(str(path))))


def write(path: Path, rows: list[Row]) -> None:
    """The byte order mark tells Excel that this is UTF-8."""
    tasks = [task for task in TASKS if any(task in row.marks for row in rows)]
    header = [text(f"worksheets.column.{name}") for name in COLUMNS]
    header += [*(task.title for task in tasks), text("worksheets.column.remarks")]
    try:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            table.writerows([header, *(_cells(row, tasks) for row in rows)])
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(path: Path, error: OSError) -> CannotLoad:
    return CannotLoad(text("worksheets.usage.write", path=visible(str(path)), why=error.strerror))


def _cells(row: Row, tasks: list[Task]) -> Iterator[str | int]:
    name = visible(row.submission.name)
    yield _as_text(name, is_plain=bool(PLAIN_NAME.fullmatch(name)))
    student = visible(row.student or "")
    yield _as_text(student, is_plain=bool(PLAIN_STUDENT.fullmatch(student)))
    yield word_for(row)
    yield from (
        (row.count("correct"), len(row.marks), row.count("unchecked")) if row.marks else 3 * [""]
    )
    for task in tasks:
        yield text(f"worksheets.state.{state_of(row.marks[task])}") if task in row.marks else ""
    remarks = [
        text("examine-files.of-class", name=task.title, words=words)
        for task, report in row.marks.items()
        if not report.unwritten and (words := remark(report))
    ]
    said = " | ".join(remarks) if row.marks else remark(row.report)
    yield _as_text(said, is_plain=not said or said[0].isalnum() or said[0] == "[")


def _as_text(words: str, is_plain: bool) -> str:
    """Where lists are written with semicolons, Excel starts a new cell after each."""
    words = re.sub(r';(?=[\s"]*[-=+@])', ";'", visible(words)[:LONGEST_CELL])
    return words if is_plain else f"'{words}"
