"""Every call of the kit ends in a result or in `NotProved`, within a limit of time."""

import inspect
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from encoder_lib.proof.core.errors import NotProved
from encoder_lib.proof.core.mend import in_a_call

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

SECONDS = 20.0
HAS_THREADS = sys.platform not in ("emscripten", "wasi")

_seconds = ContextVar("seconds", default=SECONDS)


class _Stop(BaseException):
    """Not an `Exception`, so that no handler on the way mistakes it for its own."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Within `with time_limit(60):`, each call of the kit may take that long, and not 20 s."""
    if not 0 < seconds <= threading.TIMEOUT_MAX:
        raise ValueError(f"seconds is {seconds}; it must be positive and finite")
    token = _seconds.set(seconds)
    try:
        yield
    finally:
        _seconds.reset(token)


def timed(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Stop `function` at the limit, with `NotProved`. Its own errors pass, but for depth."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        if in_a_call.get():
            return function(*args, **kwargs)
        context, seconds = copy_context(), _seconds.get()
        context.run(in_a_call.set, True)
        run = _on_a_thread if HAS_THREADS else _under_a_trace
        try:
            return run(lambda: context.run(function, *args, **kwargs), seconds)
        except _Stop:
            raise NotProved(
                f"Could not decide within {seconds:g} seconds. Try smaller steps with chain, "
                "or allow more with time_limit"
            ) from None
        except RecursionError as error:
            raise NotProved("Could not decide: the expression or code nests too deeply") from error

    return call


def limited(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Stop `function` at the limit, and turn any failure inside it into `NotProved`."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        if in_a_call.get():
            return function(*args, **kwargs)
        try:
            return timed(function)(*args, **kwargs)
        except NotProved:
            raise
        except Exception as error:
            if isinstance(error, TypeError) and _is_wrong_call(function, args, kwargs):
                raise
            raise NotProved(f"Could not decide: {type(error).__name__}: {error}") from error

    return call


def _is_wrong_call(function: Callable[..., Any], args: tuple, kwargs: dict) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return True
    return False


def _on_a_thread(work: Callable[[], Value], seconds: float) -> Value:
    """Signals reach only the main thread, and Windows has no alarm. This needs neither."""
    import ctypes

    outcome: Future[Value] = Future()

    def run() -> None:
        with suppress(_Stop):  # a further stop may land in a handler
            try:
                outcome.set_result(work())
            except _Stop:  # say so at once: freeing the work's memory can outlast the next stop
                outcome.set_exception(_Stop())
            except BaseException as error:
                outcome.set_exception(error)

    worker = threading.Thread(target=run, daemon=True)
    worker.start()
    try:
        worker.join(seconds)
    finally:  # on Ctrl-C too
        for _ in range(20):  # again, in case the work catches everything
            if outcome.done() or not worker.is_alive():
                break
            ident = ctypes.c_ulong(worker.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(_Stop))
            worker.join(0.05)
    if not outcome.done():
        raise _Stop
    return outcome.result()


def _under_a_trace(work: Callable[[], Value], seconds: float) -> Value:
    """For Python in a browser, which has no threads. Reading the clock at each line is slower."""
    end, before = time.monotonic() + seconds, sys.gettrace()

    def watch(*_: object) -> Any:
        if time.monotonic() > end:
            raise _Stop
        return watch

    sys.settrace(watch)
    try:
        return work()
    finally:
        sys.settrace(before)
