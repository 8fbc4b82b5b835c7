"""`make` up to the point where pip would download, and what it says on other machines."""

import os
import platform
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from booktools import preflight
from booktools.editions import ROOT, read

# It runs the preflight, copies itself for a venv, and only says what pip was asked.
PYTHON = f"""#!/bin/sh
case "$2" in
    venv) mkdir -p .venv/bin && cp "$0" .venv/bin/python ;;
    pip) echo "$@" ;;
    *) exec "{sys.executable}" "$@" ;;
esac
"""
[TORCH] = re.findall("^torch==.*", read(ROOT / "requirements.txt"), re.MULTILINE)


@pytest.fixture
def make(tmp_path):
    (tmp_path / "booktools").mkdir()
    for name in ("Makefile", "requirements.txt", "pyproject.toml", "booktools/preflight.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "python").write_text(PYTHON, encoding="utf-8")
    (tmp_path / "python").chmod(0o755)

    def make(*variables):
        command = ["make", "--silent", ".venv/installed", "PYTHON=./python", *variables]
        environment = {"PATH": os.environ["PATH"]}  # and no flags of a make that runs these tests
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return make


def test_make_says_the_size_and_then_lets_pip_speak(make):
    size, pip = make().stdout.splitlines()
    assert size == preflight.notice()
    assert pip == "-m pip install -r requirements.txt"
    assert make().stdout == ""


def test_make_takes_another_build_of_the_pinned_torch_first(make):
    size, torch, rest = make("TORCH=cpu").stdout.splitlines()
    assert size == preflight.notice("cpu")
    assert torch.endswith(f"--no-deps {TORCH} --index-url https://download.pytorch.org/whl/cpu")
    assert rest == "-m pip install -r requirements.txt"


def test_a_refused_python_leaves_no_venv_behind(make, tmp_path):
    script = tmp_path / "booktools/preflight.py"
    script.write_text("import sys; sys.version_info = (3, 15)\n" + read(script), encoding="utf-8")
    made = make()
    assert made.returncode and re.match(r"The book needs Python .* is 3\.15", made.stderr)
    assert not (tmp_path / ".venv").exists()


@pytest.fixture
def pretend(monkeypatch):
    def pretend(system, machine, release="23.0.0", libc=("glibc", "2.28")):
        facts = SimpleNamespace(
            system=lambda: system,
            machine=lambda: machine,
            release=lambda: release,
            libc_ver=lambda: libc,
            platform=platform.platform,
        )
        monkeypatch.setattr(preflight, "platform", facts)

    return pretend


@pytest.mark.parametrize(
    "machine",
    [
        ("Darwin", "x86_64"),
        ("Darwin", "arm64", "22.6.0"),
        ("Windows", "ARM64"),
        ("Linux", "x86_64", "6.1", ("glibc", "2.17")),
        ("Linux", "x86_64", "6.1", ("", "")),
    ],
)
def test_a_platform_without_wheels_is_told_so(pretend, machine):
    pretend(*machine)
    with pytest.raises(SystemExit, match="has no wheel"):
        preflight.notice()


@pytest.mark.parametrize(
    ("row", "machine", "torch"),
    [
        ("Linux, x86-64", ("Linux", "x86_64"), ""),
        ("the same, with the CPU", ("Linux", "x86_64"), "cpu"),
        ("Linux, ARM64", ("Linux", "aarch64"), ""),
        ("macOS", ("Darwin", "arm64"), ""),
        ("Windows", ("Windows", "AMD64"), ""),
    ],
)
def test_the_size_said_is_the_one_in_the_docs(pretend, row, machine, torch):
    pretend(*machine)
    size = re.search(rf"\| {row}.*?\| (.*?) \|", read(ROOT / "docs/install.md"))[1]
    assert f"about {size}." in preflight.notice(torch)


def test_the_docs_install_the_pinned_torch():
    assert set(re.findall(r"torch==\S+", read(ROOT / "docs/install.md"))) == {TORCH}
