"""The child process of `process.outcomes`: it loads torch once, and starts a worker for each job.

A worker leaves its answer in a file, so nothing that the reader's code prints can mix with it.
"""

import gc
import multiprocessing
import os
import pickle
import sys
import threading
import time
from importlib import import_module
from pathlib import Path
from typing import Any

if __name__ in ("__main__", "__mp_main__"):
    sys.path.append(str(Path(__file__).parents[3]))  # the package may not be installed

from encoder_lib.diagnose.files.process import Job
from encoder_lib.diagnose.files.worker import MOST_MEMORY, kill_tree, work
from encoder_lib.diagnose.problems import problem
from encoder_lib.messages import set_language

# A worker stops itself at the limit, to say at which line. This is for code that won't let it.
GRACE_SECONDS = 2
MOST_WORKERS = 4
# Loaded before forking, or every worker would load them.
PRELOADED = (
    "encoder_lib.diagnose.files.jobs",
    "encoder_lib.diagnose.examination.verdict",
    "chardet",
)


class Worker:
    def __init__(self, job: Job, answer: Path, language: str, alone: bool) -> None:
        context: Any = multiprocessing.get_context("spawn" if sys.platform == "win32" else "fork")
        self.job, self.answer = job, answer
        self.process = context.Process(target=work, args=(job, answer, language, alone))
        self.process.start()
        self.started: float | None = None

    def finished(self) -> bool:
        """Once it has, its answer is in the file, whatever became of it."""
        if self.started is None and self.answer.exists():
            self.started = time.monotonic()
        spent = 0 if self.started is None else time.monotonic() - self.started
        late = spent > self.job.seconds + GRACE_SECONDS
        if self.process.is_alive() and not late:
            return False
        self.stop()
        if not (self.answer.exists() and self.answer.stat().st_size):
            found = problem("crash", status=self.process.exitcode)
            found = problem("timeout", seconds=self.job.seconds) if late else found
            self.answer.write_bytes(pickle.dumps(self.job.unchecked(found)))
        return True

    def stop(self) -> None:
        kill_tree(self.process.pid)
        self.process.kill()
        self.process.join()


def main(folder: Path) -> None:
    language, jobs = pickle.loads((folder / "jobs").read_bytes())
    set_language(language)
    abandoned = threading.Event()
    for name in PRELOADED:
        import_module(name)
    if sum(job.answer is not None for job in jobs) > MOST_WORKERS:
        import_module("encoder_lib.diagnose.proving")  # SymPy, for an answer that works on tensors
    gc.freeze()  # or a worker's first collection copies all that was loaded
    # On Windows, Python can hang as it starts if its input is a pipe that another process is
    # reading (python/cpython#78961). So a worker must not inherit this one.
    command = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch_the_command() -> None:
        os.read(command, 1)
        abandoned.set()

    threading.Thread(target=watch_the_command, daemon=True).start()
    waiting = list(enumerate(jobs))[::-1]
    running: dict[int, Worker] = {}
    told, at_once = 0, min(len(jobs), _room())
    try:
        while told < len(jobs) and not abandoned.wait(0.02):
            running = {number: each for number, each in running.items() if not each.finished()}
            while told < len(jobs) - len(waiting) and told not in running:
                os.write(1, b"done\n")
                told += 1
            while waiting and len(running) < at_once:
                number, job = waiting.pop()
                running[number] = Worker(job, folder / str(number), language, at_once == 1)
    finally:
        for worker in running.values():
            worker.stop()
    os._exit(0)  # unloading torch takes a second


def _room() -> int:
    """How many workers the processors and the memory allow."""
    if sys.platform == "win32":
        return min(2, os.cpu_count() or 1)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, min(MOST_WORKERS, cores, memory // MOST_MEMORY))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
