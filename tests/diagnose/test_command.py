"""`encoder-lib diagnose`. A run of a file starts a process that loads torch, so there are few."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from encoder_lib.cli import main


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["softmax", "a.py:f"], "The parts are attention"),
        (["attention", "absent.py:f"], "There is no file absent.py"),
        (["attention", ".:f"], "There is no file"),
        (["attention", "a.ipynb:f"], "There is no file a.ipynb"),
        (["attention", "picture.png:f"], "not a Python source file"),
        (["attention", "a.py:f", "--timeout", "nan"], "above 0"),
    ],
)
def test_bad_usage_exits_2(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    assert main(["diagnose", *arguments]) == 2
    assert words in capsys.readouterr().err
    assert main(["diagnose", *arguments, "--json"]) == 2
    assert words in json.loads(capsys.readouterr().out)["problem"]["message"]


@pytest.fixture
def run(tmp_path, capfd):
    folder = tmp_path / "我的 代码"
    folder.mkdir()

    def run(source, *options, name="attention"):
        (folder / "作业 1.py").write_bytes(source.replace("\n", "\r\n").encode("gbk"))
        status = main(["diagnose", "attention", f"{folder / '作业 1.py'}:{name}", *options])
        return status, *capfd.readouterr()

    run.folder = folder
    return run


def test_a_file_as_readers_save_it(run):
    neighbour = "# 缩放\ndef scale(k):\n    return k.shape[-1] ** 0.5\n"
    (run.folder / "helpers.py").write_bytes(neighbour.encode("gbk"))
    source = """# 注意力
import os, threading, time
from helpers import scale
print("你好"); os.write(1, b"noise")
threading.Thread(target=time.sleep, args=[600]).start()
def attention(q, k, v):
    print(q.shape)
    return (q @ k.mT / scale(k)).softmax(-1) @ v
if __name__ == "__main__":
    input()
"""
    status, out, err = run(source, "--json")
    assert (status, json.loads(out)["verdict"], err) == (0, "correct", "")
    assert not (run.folder / "__pycache__").exists()


def test_a_missing_function_lists_those_that_are_there(run):
    status, out, err = run("from math import sqrt\ndef one(): ...\ntwo = lambda: 2\n")
    assert (status, out) == (2, "") and "no function attention. It has: one, two." in err


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("\ndef attention(q，k):  # 错\n", "作业 1.py, line 2:\n    def attention(q，k):  # 错"),
        ("name = input()\n", "waits for input"),
        ("import os\ndef attention(q, k, v): os._exit(0)\n", "stopped abruptly"),
    ],
)
def test_a_file_that_fails_is_unchecked(run, source, words):
    status, out, err = run(source)
    assert (status, err) == (3, "") and words in out and "Traceback" not in out


def test_a_class_in_a_package_is_built_though_the_file_needs_more_than_is_installed(
    tmp_path, capfd
):
    (inner := tmp_path / "outer" / "inner").mkdir(parents=True)
    for folder in (inner, inner.parent):
        (folder / "__init__.py").touch()
    (inner.parent / "sizes.py").write_bytes(b"EPS = 1e-5\n")
    (inner / "norm.py").write_bytes(b"""from ..sizes import EPS
import torch, an_absent_package
class Norm(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(features))
        self.bias = torch.nn.Parameter(torch.zeros(features))
    def forward(self, x):
        centred = x - x.mean(-1, keepdim=True)
        return self.gain * centred / (x.var(-1, keepdim=True) + EPS).sqrt() + self.bias
""")
    assert main(["diagnose", "layer_norm", f"{inner / 'norm.py'}:Norm"]) == 1
    out = capfd.readouterr().out
    assert "Norm(features=48)" in out and "needs an_absent_package" in out


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_an_import_that_never_ends_is_stopped_with_its_children(run):
    os.mkfifo(pipe := run.folder / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    source = f"""import subprocess, time
subprocess.Popen(["sleep", "600"], stdout=open({str(pipe)!r}, "w"))
while True: time.sleep(1)
"""
    status, out, _ = run(source, "--timeout", "1")
    assert status == 3 and "time limit of 1 s" in out and "while True" in out
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""  # the pipe ends only once `sleep` is gone
    os.close(reader)


def test_code_that_holds_the_interpreter_is_stopped_too(run):
    status, out, _ = run("def attention(q, k, v): sum(range(10**15))\n", "--timeout", "0.5")
    assert status == 3 and "time limit of 0.5 s" in out


@pytest.mark.parametrize(("name", "seconds"), [("diagnose", 20), ("examine", 60)])
def test_the_help_warns_and_loads_no_torch(name, seconds):
    command = [sys.executable, "-X", "importtime", "-m", "encoder_lib", name, "--help"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "RUNS" in done.stdout and f"{seconds})" in done.stdout
    assert "torch" not in done.stderr
