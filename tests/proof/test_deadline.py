"""Every call ends. The work here never would, so no test depends on the machine's speed."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy as sp

from encoder_lib.proof import NotProved, deadline, prove_equal, time_limit
from encoder_lib.proof.deadline import limited

x = sp.Symbol("x", real=True)


@limited
def forever():
    while True:
        try:  # noqa: SIM105
            sp.expand((x + 1) ** 3)
        except Exception:
            pass


def stopped(work):
    with time_limit(0.1), pytest.raises(NotProved, match="within 0.1 seconds"):
        work()
    return True


@pytest.mark.parametrize("threads", [True, False])
def test_endless_work_is_stopped_on_any_thread(monkeypatch, threads):
    monkeypatch.setattr(deadline, "HAS_THREADS", threads)
    assert stopped(forever)
    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(stopped, [forever] * 2))
    assert prove_equal((x + 1) ** 2, x**2 + 2 * x + 1).conditions == ()


def test_work_that_waits_is_left_behind():
    release = threading.Event()
    assert stopped(limited(release.wait))
    release.set()


def test_a_failure_inside_is_a_refusal_but_a_wrong_call_is_not():
    with pytest.raises(NotProved, match="ZeroDivisionError"):
        limited(lambda: 1 / 0)()
    with pytest.raises(TypeError):
        prove_equal(x)
    with pytest.raises(ValueError, match="positive"), time_limit(0):
        pass


def test_the_callers_settings_do_not_reach_the_rules():
    left, right = (x + 1) ** 2, x**2 + 2 * x + 1
    with sp.evaluate(False):
        assert prove_equal(left, right).conditions == ()
