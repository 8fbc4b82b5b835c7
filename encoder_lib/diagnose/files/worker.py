"""The process that runs a reader's code: silent, and within limits of time and memory."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from encoder_lib.diagnose.files.process import Job
from encoder_lib.diagnose.files.targets import CannotLoad
from encoder_lib.diagnose.problems import problem, readers_line
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import set_language

MOST_MEMORY = 8 * 2**30  # bytes; only Linux enforces it


def work(job: Job, answer: Path, language: str, alone: bool) -> None:
    import torch

    from encoder_lib.diagnose.files.jobs import do

    set_language(language)
    if not alone:
        torch.set_num_threads(1)
    if sys.platform != "win32":
        os.setsid()
    if job.part is None:
        _limit_memory()
    _silence()
    answer.touch()  # this starts the clock of the process that watches
    main_thread, once = threading.get_ident(), threading.Lock()

    def finish(outcome: Report | CannotLoad) -> None:
        with once:
            draft = answer.with_suffix(".draft")
            draft.write_bytes(pickle.dumps(outcome))
            draft.replace(answer)
            kill_tree(os.getpid())  # from here, in case no process watches any more
            os._exit(0)  # the reader's threads and exit handlers are not waited for

    def time_is_up() -> None:
        stack = list(traceback.walk_stack(sys._current_frames()[main_thread]))
        finish(job.unchecked(problem("timeout", readers_line(stack[::-1]), seconds=job.seconds)))

    timer = threading.Timer(job.seconds, time_is_up)
    timer.daemon = True
    timer.start()
    try:
        finish(do(job))
    except CannotLoad as error:
        finish(error)


def kill_tree(worker: int) -> None:
    """The worker with this process id, and whatever the reader's code started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(worker)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker, signal.SIGKILL)


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit is already set
            resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))


def _silence() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
