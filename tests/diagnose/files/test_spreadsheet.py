"""A student's text stays text, in the CSV file and in the terminal."""

import csv
import os
from dataclasses import replace
from pathlib import Path

import pytest

from encoder_lib.cli import main
from encoder_lib.diagnose.files import printing, spreadsheet
from encoder_lib.diagnose.files.submissions import Row, Submission
from encoder_lib.diagnose.problems import Problem
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import set_language

NAMES = {
    "2027001 张三.ipynb": "2027001 张三.ipynb",
    'a,"b".py': 'a,"b".py',
    "a\tb\r\nc\x1b[2J\u202e.ipynb": r"a\tb\r\nc\x1b[2J\u202e.ipynb",
    "caf\udce9.ipynb": r"caf\xe9.ipynb",
    "a;=1+1;.py": "a;'=1+1;.py",
} | {
    name: f"'{name}"
    for name in ("=1+1.ipynb", "＝1.py", " =1.py", "-2+3", "@x.py", "+86.py", "'a.py")
    + ("007", "1e5", "1-2", "MAY1", "TRUE")
}


def row(name, message="Failed."):
    report = Report(name, "unchecked", problem=Problem("usage", message))
    return Row(Submission(Path(name), name), report)


def test_names_and_messages_stay_text(tmp_path):
    spreadsheet.write(path := tmp_path / "a.csv", [row(name, "=A1\n" * 9000) for name in NAMES])
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        _, *rows = csv.reader(file)
    assert [cells[0] for cells in rows] == list(NAMES.values())
    assert rows[0][-1].startswith("'=A1 =A1") and len(rows[0][-1]) < 2**15


def test_a_students_name_stays_text(tmp_path):
    plain, risky = ["Ann O'Neil", "张伟", ""], ["=Bob", "0012345", "May 1", "true", "@a"]
    rows = [replace(row("a.py"), student=name) for name in plain + risky]
    spreadsheet.write(path := tmp_path / "a.csv", rows)
    with path.open(encoding="utf-8-sig", newline="") as file:
        _, *names = (cells[1] for cells in csv.reader(file))
    assert names == plain + [f"'{name}" for name in risky]


def test_the_terminal_gets_one_printable_line_and_columns_that_line_up():
    set_language("en")
    assert all(printing.lines(row(name, name), 20).isprintable() for name in NAMES)
    assert printing.lines(row("张三.py"), 9).startswith("张三.py    unchecked")


@pytest.mark.parametrize("name", ["a.py", "absent/marks.csv", "folder.csv", "own.csv", "link.csv"])
def test_a_bad_table_is_refused_before_the_work(name, write, tmp_path, capfd):
    kept = {write(each, "x = 1", header=""): "x = 1" for each in ("a.py", "own.csv")}
    (tmp_path / "folder.csv").mkdir()
    os.link(tmp_path / "a.py", tmp_path / "link.csv")
    assert main(["examine", str(tmp_path), "--csv", str(tmp_path / name)]) == 2
    out, err = capfd.readouterr()
    assert not out and name in err
    assert {path: path.read_text(encoding="utf-8") for path in kept} == kept


def test_an_earlier_table_may_be_replaced_and_a_check_leaves_no_file(tmp_path):
    spreadsheet.check_destination(path := tmp_path / "marks.csv")
    assert not path.exists()
    spreadsheet.write(path, [row("a.py")])
    spreadsheet.check_destination(path)
