"""`encoder-lib examine`. A run starts a process that loads torch, so there are few."""

import json
import sys
from pathlib import Path

import pytest

from encoder_lib.cli import main


def test_a_folder_in_which_each_file_fails_in_its_own_way(write, block, tmp_path, capfd):
    def doing(statement):
        return block.replace("self.heads = heads", statement)

    expected = {
        "right.py": (block, "correct", None),
        "unscaled.py": (block.replace(" / math.sqrt(q.shape[-1])", ""), "wrong", None),
        "crashes.py": (doing("import os; os._exit(7)"), "unchecked", "crash"),
        "exits.py": (doing("raise SystemExit"), "unchecked", "exit"),
        "binary.py": ("\0", "unchecked", "usage"),
    }
    if sys.platform == "linux":
        expected["eats.py"] = (doing("bytes(9 * 2**30)"), "unchecked", "memory")
    for name, (source, *_) in expected.items():
        write(name, source)
    assert main(["examine", str(tmp_path), "--json"]) == 1
    found = {
        Path(row["file"]).name: (row["verdict"], row["problem"] and row["problem"]["kind"])
        for row in json.loads(capfd.readouterr().out)
    }
    assert found == {name: tuple(outcome) for name, (_, *outcome) in expected.items()}


def test_a_file_that_hangs_holds_up_no_other(write, block, capfd):
    hangs = write("hangs.py", block.replace("self.heads = heads", "while True: pass"))
    assert main(["examine", str(hangs), str(write("broken.py", "(")), "--timeout", "3"]) == 3
    first, second = capfd.readouterr().out.splitlines()[:2]
    assert "time limit of 3 s" in first and "syntax error" in second


def test_a_packages_helpers_get_a_row_and_spoil_nothing(write, block, tmp_path, capfd):
    write("pack/__init__.py", "from .model import Block")
    write("pack/model.py", block)
    assert main(["examine", str(tmp_path / "pack"), "--lang", "zh"]) == 0
    helper, model = capfd.readouterr().out.splitlines()[:2]
    assert helper.endswith("不含编码器") and model.endswith("正确")


def test_one_file_is_one_object(write, capfd):
    path = write("empty.py", "")
    assert main(["examine", str(path), "--json"]) == 3
    report = json.loads(capfd.readouterr().out)
    assert (report["format"], report["file"], report["verdict"]) == (1, str(path), "unchecked")


@pytest.mark.parametrize(
    "arguments", [[], ["absent.py"], ["."], ["a.py", "--timeout", "soon"], ["a.py", "--what"]]
)
def test_bad_usage_is_json_too(arguments, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        sys.exit(main(["examine", *arguments, "--json"]))
    out, err = capsys.readouterr()
    report = json.loads(out)
    assert (report["format"], report["verdict"]) == (1, "unchecked")
    assert report["problem"]["message"] in err
