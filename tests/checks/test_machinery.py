import math

import pytest
import torch

from encoder_lib.checks import Measurement, registry, run_check
from encoder_lib.checks.results import Comparison
from encoder_lib.checks.target import Target, relative_error
from encoder_lib.model import fused


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("error", [math.nan, math.inf])
def test_an_error_that_is_not_finite_never_holds(error, apart):
    assert not Comparison(error, 1.0, apart=apart).holds


def test_shapes_do_not_broadcast_into_agreement():
    assert relative_error(torch.ones(3, 1), torch.ones(3, 3)) == math.inf


def test_a_measurement_needs_observations():
    with pytest.raises(ValueError, match="at least one observation"):
        Measurement({"seeds": []}, holds=True)


def test_tolerances_follow_the_dtype_and_the_size():
    dtypes = (torch.float64, torch.float32, torch.float16, torch.bfloat16)
    targets = [Target(torch.device("cpu"), dtype) for dtype in dtypes]
    tolerances = [on.tolerance(32, 96) for on in targets]
    assert tolerances == sorted(tolerances) and tolerances[0] < 1e-10 and tolerances[-1] < 0.1
    assert targets[1].tolerance(32, 9600) > 9 * tolerances[1]


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16, torch.float16])
def test_a_bug_on_the_fused_path_alone_fails_in_every_dtype(dtype, monkeypatch):
    affine = fused.affine
    monkeypatch.setattr(fused, "affine", lambda rows, w, b: affine(rows, 1.2 * w, b))
    assert not run_check("matches-torch", device="cpu", dtype=dtype).holds


def test_a_check_leaves_the_random_state_alone():
    state = torch.get_rng_state()
    assert run_check("matches-torch").paths == ("readable", "fused")
    assert torch.equal(state, torch.get_rng_state())


def test_a_check_that_compares_nothing_is_an_error(monkeypatch):
    empty = registry.Check(lambda on: [], [torch.float32], needs_model=False)
    monkeypatch.setitem(registry._checks, "empty", empty)
    with pytest.raises(ValueError, match="compared nothing"):
        run_check("empty")


def test_a_device_without_float64_uses_float32_or_the_cpu(monkeypatch):
    monkeypatch.setattr(registry, "dtypes_of", lambda device: [torch.float32, torch.float16])
    apple, cpu = torch.device("mps"), torch.device("cpu")
    either = registry.Check(list, [torch.float64, torch.float32], needs_model=False)
    wide = registry.Check(list, [torch.float64], needs_model=False)
    assert either.places(apple) == [(apple, torch.float32)]
    assert wide.places(apple) == [(cpu, torch.float64)]


def test_the_checks_are_found_and_the_device_is_probed_once(monkeypatch):
    run_check("matrix-equals-loop", device="cpu")
    monkeypatch.setattr(registry.pkgutil, "iter_modules", None)
    monkeypatch.setattr("encoder_lib.devices._fault", None)
    assert run_check("matrix-equals-loop", device="cpu").holds
