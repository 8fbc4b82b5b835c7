"""Has a child process do the jobs, so that the command itself neither loads torch nor runs code."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from encoder_lib.diagnose.files.targets import CannotLoad
from encoder_lib.diagnose.files.worksheets.answers import Answer
from encoder_lib.diagnose.problems import Problem
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import language, text


@dataclass(frozen=True)
class Job:
    """`what` is the text after the file's name. With a `part` it is diagnosed, else examined.

    With an `answer`, only that one of a worksheet's is judged.
    """

    path: Path
    what: str | None
    seconds: float
    part: str | None = None
    answer: Answer | None = None

    def unchecked(self, problem: Problem) -> Report:
        part = self.answer.task.part if self.answer else self.part
        return Report(part or self.path.name, "unchecked", problem=problem)


def outcome_of(job: Job) -> Report:
    [outcome] = outcomes([job])
    if isinstance(outcome, CannotLoad):
        raise outcome
    return outcome


def outcomes(jobs: list[Job]) -> Generator[Report | CannotLoad]:
    """One for each job, in order. A job's time starts once torch is loaded."""
    # -P keeps a reader's own random.py or numpy.py from standing in for ours.
    command = [sys.executable, "-P", "-B", str(Path(__file__).with_name("child.py"))]
    environment = os.environ | {"MPLBACKEND": "Agg"}  # plt.show() must not wait for a window
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "jobs").write_bytes(pickle.dumps((language(), jobs)))
        with (
            Path(folder, "errors").open("wb") as errors,
            subprocess.Popen(
                [*command, folder],
                stdin=subprocess.PIPE,  # the child stops its workers when this closes
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment,
                start_new_session=True,
            ) as child,
        ):
            assert child.stdin and child.stdout
            try:
                for number in range(len(jobs)):
                    if b"done\n" not in child.stdout:
                        said = Path(errors.name).read_bytes().decode(errors="replace")
                        reason = said.strip().rpartition("\n")[2]
                        raise CannotLoad(text("diagnose.usage.start", reason=reason))
                    yield pickle.loads(Path(folder, str(number)).read_bytes())
            finally:
                child.stdin.close()
                child.wait()
