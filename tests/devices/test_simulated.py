"""torch cannot take an accelerator back, so the tests on the simulated one get a process."""

import subprocess
import sys

import pytest

from booktools.editions import ROOT


@pytest.mark.parametrize("part", ["library", "chapters"])
def test_on_the_simulated_accelerator_which_is_no_gpu(part, tmp_path):
    tests = [f"tests/devices/simulated_{part}.py", "-q", "--basetemp", tmp_path / "inner"]
    tests += ["--confcutdir", "tests/devices"]  # a chapter runs without the checks of shapes
    done = subprocess.run(
        [sys.executable, "-m", "booktools.accelerator", "pytest", *tests],
        cwd=ROOT,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=1200,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    if "SKIPPED" in done.stdout:
        pytest.skip(done.stdout)
