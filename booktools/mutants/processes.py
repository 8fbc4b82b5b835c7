"""Calls a function in a fresh process, under caps on its time and memory."""

import multiprocessing
import os
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from threading import Lock
from typing import Any, TypeVar

Value = TypeVar("Value")

MEMORY = 6 * 2**30
_starting = Lock()


class NoAnswer(Exception):
    """The process raised, died or ran out of time."""


def isolated(function: Callable[..., Value], *arguments: object, seconds: float) -> Value:
    with _starting:
        reader, writer = _context().Pipe(duplex=False)
        process = _context().Process(target=_serve, args=(writer, function, arguments), daemon=True)
        process.start()
        writer.close()
    try:
        if not reader.poll(seconds):
            raise NoAnswer(f"no answer in {seconds:.0f} seconds")
        answer = reader.recv()
    except (EOFError, BrokenPipeError):
        raise NoAnswer("the process died") from None
    finally:
        process.kill()
        with _starting:  # starting a process polls the others, and two polls of one would race
            process.join()
        reader.close()
    if isinstance(answer, NoAnswer):
        raise answer
    return answer


@cache
def _context() -> Any:
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["booktools.mutants.preload"])
    return context


def _serve(answers: Connection, function: Callable[..., object], arguments: tuple) -> None:
    with suppress(ImportError, ValueError, OSError):  # not every platform has this cap
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # torch prints a whole graph when an export fails
    try:
        answers.send(function(*arguments))
    except Exception:
        answers.send(NoAnswer(traceback.format_exc()))


def cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1
