"""The checker's processes, with stand-ins for what Windows does differently."""

import os
import pickle
import select
import subprocess
import sys
from contextlib import closing

import pytest

from encoder_lib.diagnose.files.process import Job, outcomes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins read /proc")

# A venv's python.exe starts the interpreter as its child, and holds its handles until that ends.
LAUNCHER = f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n'
TASKKILL = """#!/bin/sh
[ "$1 $2 $3" = "/F /T /PID" ] || exit 1
for child in $(grep -ls "^PPid:.$4$" /proc/*/status | cut -d/ -f3); do
    [ "$child" = $$ ] || kill -9 "$child"
done
kill -9 "$4"
"""


@pytest.fixture
def program(write):
    def program(name, script):
        (path := write(name, script, header="")).chmod(0o755)
        return path

    return program


@pytest.fixture
def lingering(write, tmp_path):
    """A file that starts a process and never ends, and a pipe that both hold open."""
    os.mkfifo(name := tmp_path / "pipe")
    source = f"""
        import subprocess, time
        def attention(q, k, v):
            pipe = open({str(name)!r}, "wb", buffering=0)
            subprocess.Popen(["sleep", "100"], stdout=pipe)
            pipe.write(b"x")
            time.sleep(100)
    """
    pipe = os.open(name, os.O_RDONLY | os.O_NONBLOCK)
    yield write("lingers.py", source), pipe
    os.close(pipe)


def next_byte(pipe):
    """Empty once no process holds the pipe."""
    assert select.select([pipe], [], [], 60)[0], "the pipe is still held"
    return os.read(pipe, 1)


def test_through_a_launcher_the_clock_runs_and_a_worker_gets_no_pipe(program, write, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(program("python", LAUNCHER)))
    # Only the watching process can stop this: it never lets another thread run.
    holds = write("holds.py", "def attention(q, k, v): sum(range(10**15))\n")
    tells = write("tells.py", "import os\nraise OSError(os.readlink(f'/proc/{os.getppid()}/fd/0'))")
    jobs = [Job(holds, "attention", 0.5, "attention"), Job(tells, "attention", 60, "attention")]
    held, told = outcomes(jobs)
    assert "time limit of 0.5 s" in str(held)
    assert f"OSError: {os.devnull}" in str(told)


def test_through_a_launcher_a_command_that_gives_up_leaves_nothing_running(
    program, write, lingering, monkeypatch
):
    monkeypatch.setattr(sys, "executable", str(program("python", LAUNCHER)))
    lingers, pipe = lingering
    first = write("first.py", "")
    jobs = [Job(path, "attention", 600, "attention") for path in (first, lingers)]
    with closing(outcomes(jobs)) as each:
        next(each)
        assert next_byte(pipe) == b"x"
    assert next_byte(pipe) == b""


def test_a_time_out_on_windows_ends_what_the_readers_code_started(program, lingering, tmp_path):
    lingers, pipe = lingering
    program("taskkill", TASKKILL)
    job = f"worker.Job(Path({str(lingers)!r}), 'attention', 3, 'attention')"
    code = f"""
import sys, types
from pathlib import Path
from encoder_lib.diagnose.files import worker
worker.sys = types.SimpleNamespace(**vars(sys) | {{"platform": "win32"}})
worker.work({job}, Path({str(tmp_path / "answer")!r}), "en", True)
"""
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run([sys.executable, "-c", code], env=os.environ | path, timeout=120)
    assert "time limit of 3 s" in str(pickle.loads((tmp_path / "answer").read_bytes()))
    assert (next_byte(pipe), next_byte(pipe)) == (b"x", b"")
