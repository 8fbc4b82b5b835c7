"""The simulated accelerator, and the library on it. `test_simulated.py` runs this file."""

from collections import Counter

import matplotlib.colors
import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn.functional import scaled_dot_product_attention

from booktools import accelerator
from encoder_lib import EncoderConfig
from encoder_lib.checks import Measurement, registry, run_check
from encoder_lib.checks.target import Target
from encoder_lib.cli import main
from encoder_lib.devices import choose_device
from encoder_lib.experiments.reversal import PARTS, new_model, train
from encoder_lib.pretrained import load_detr, load_text_encoder
from tests.pretrained.tiny import save_detr, save_text_model

DEVICE, NAMED = torch.device("simulated"), "simulated (no GPU)"
FAULTS = {
    "sum of two devices": (lambda x: x + torch.ones(2), "two devices"),
    "cat of two devices": (lambda x: torch.cat([torch.ones(1, 2, 2), x]), "two devices"),
    "mask on the CPU": (lambda x: x.masked_fill(torch.ones(2).bool(), 0), "two devices"),
    "index into the CPU": (lambda x: torch.ones(2)[x.long()], "two devices"),
    "written to the CPU": (lambda x: torch.tensor(0.0).add_(x.sum()), "two devices"),
    "module left behind": (lambda x: torch.nn.Linear(2, 2)(x), "two devices"),
    "generator": (lambda x: x.normal_(generator=torch.Generator()), "generator of the CPU"),
    "widened": (lambda x: x.double(), "no torch.float64"),
    "moved": (lambda x: torch.ones(2).double().to(x.device), "no torch.float64"),
    "made": (lambda x: x.new_tensor([1], dtype=torch.float64), "no torch.float64"),
    "numpy": (lambda x: x.numpy(), "to numpy"),
    "asarray": (np.asarray, "to numpy"),
    "matplotlib": (lambda x: matplotlib.colors.Normalize()(x), "to numpy"),
    "dropout": (lambda x: scaled_dot_product_attention(x, x, x, dropout_p=0.1), "no dropout"),
    "no kernel": (torch.linalg.eig, "no MPS kernel"),
}


@pytest.mark.parametrize(("fault", "words"), FAULTS.values(), ids=FAULTS)
def test_the_device_refuses_what_the_cpu_lets_pass(fault, words):
    fault(torch.ones(1, 2, 2))
    with pytest.raises((RuntimeError, TypeError), match=words):
        fault(torch.ones(1, 2, 2, device=DEVICE))


def test_the_device_takes_what_a_gpu_takes():
    x = torch.arange(4.0, device=DEVICE)
    x[:2].mul_(torch.tensor(5.0))  # through a view, by a number on the CPU
    assert x[torch.tensor([1, 3])].tolist() == [5, 3]
    with torch.autocast(DEVICE.type, torch.float16):
        assert (x @ x).dtype == torch.float16


def test_a_check_that_leaves_its_input_on_the_cpu_is_caught(monkeypatch):
    monkeypatch.setattr(Target, "put", lambda on, x: x.to(on.dtype))
    with pytest.raises(ValueError, match="cpu.*simulated|simulated.*cpu"):
        run_check("block-formula")


def test_every_check_holds_and_ran_where_it_says(monkeypatch, capsys):
    ran = Counter()

    def watched(id, **options):
        before = accelerator.operations.total()
        result = run_check(id, **options)
        assert result.device == (NAMED if accelerator.operations.total() > before else "cpu"), id
        ran[result.device] += 1
        return result

    monkeypatch.setattr(registry, "run_check", watched)
    status, lines = main(["verify"]), capsys.readouterr().out.splitlines()
    assert status == 0, [line for line in lines if line.startswith("FAILS")]
    assert lines[-2] == (
        f"{ran.total()} of {ran.total()} hold. {ran.total() - 1} ran on {NAMED}. "
        f"1 ran on cpu, for want of float64 on {NAMED}."
    )


@pytest.mark.parametrize(
    "command",
    [
        ["verify"],
        ["verify", "--json", "--device", "simulated"],
        ["attend", "a cat", "--model", "./none"],
    ],
)
def test_a_device_whose_kernels_fail_is_an_error_in_one_sentence(command, monkeypatch, capsys):
    monkeypatch.setattr(accelerator, "_without_mps_kernel", lambda: {"mm"})
    assert main(command) == 2
    out, error = capsys.readouterr()
    assert not out and error.count("\n") == 1 and "cannot compute in float32 (aten.mm" in error


def test_a_device_that_multiplies_wrongly_is_an_error_and_can_be_passed_over(monkeypatch):
    monkeypatch.setattr(accelerator.Simulated, "__matmul__", lambda a, b: 0 * a, raising=False)
    with pytest.raises(ValueError, match="came out wrong"):
        run_check("block-formula")
    monkeypatch.setenv("ENCODER_LIB_DEVICE", "cpu")
    assert run_check("block-formula").device == "cpu"


def test_float64_work_goes_to_the_cpu_and_says_so():
    assert choose_device() == DEVICE
    x = torch.ones(2, dtype=torch.float64, device=choose_device(dtype=torch.float64))
    assert Measurement({"x": [1]}, holds=True, source=x).place == ("cpu", "float64")


@pytest.mark.parametrize("without", [None, *PARTS])
def test_training_moves_to_the_device_and_gives_the_cpus_weights(without):
    config = EncoderConfig(8, 2, 8, 1, dropout=0, bias=False)
    here, there = new_model(config, 0, without), new_model(config, 0, without).to(DEVICE)
    assert there.position.device.type == DEVICE.type and "position" not in there.state_dict()
    assert train(there, 0, steps=2) == train(here, 0, steps=2)
    torch.testing.assert_close(there.cpu().state_dict(), here.state_dict())


@pytest.mark.parametrize(
    ("save", "load", "given"),
    [
        (save_text_model, load_text_encoder, ["the cat"]),
        (save_detr, load_detr, ["photo.png", "--at", "1,1"]),
    ],
)
def test_attend_uses_the_device_and_a_loader_only_if_asked(
    save, load, given, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    save(tmp_path)
    Image.new("RGB", (60, 40), "teal").save("photo.png")
    assert {one.device.type for one in load(tmp_path).state_dict().values()} == {"cpu"}
    for options, uses_it in (([], True), (["--device", "cpu"], False)):
        accelerator.operations.clear()
        assert (
            main(["attend", *given, "--layer", "0", "--head", "0", "--model", ".", *options]) == 0
        )
        assert ("aten._softmax.default" in accelerator.operations) == uses_it
