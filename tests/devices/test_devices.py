import subprocess
import sys

import numpy as np
import pytest
import torch

from encoder_lib import devices
from encoder_lib.pretrained import load_detr
from tests.pretrained.tiny import save_detr


def test_auto_takes_the_accelerator_and_a_missing_card_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("xpu"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "_fault", lambda device, dtype: None)
    assert devices.choose_device().type == "xpu"
    for name in ("xpu:1", "cuda"):
        with pytest.raises(ValueError, match=f"finds no {name} device"):
            devices.choose_device(name)


def test_either_tf32_switch_is_turned_off_and_restored_for_products_and_convolutions():
    program = """
import torch
from encoder_lib.devices import full_precision
matmul = torch.backends.cuda.matmul
for name, on, off in (("fp32_precision", "tf32", "none"), ("allow_tf32", True, False)):
    setattr(matmul, name, on)
    with full_precision():
        assert matmul.fp32_precision == "ieee" and not matmul.allow_tf32
    assert getattr(matmul, name) == on
    setattr(matmul, name, off)
cudnn, onednn = torch.backends.cudnn, torch.backends.mkldnn
onednn.conv.fp32_precision = "bf16"
for rnn in ("tf32", "ieee"):  # as torch starts; then as the older switch cannot say
    cudnn.rnn.fp32_precision = rnn
    with full_precision():
        assert cudnn.conv.fp32_precision == onednn.conv.fp32_precision == "ieee"
        assert rnn == "ieee" or not cudnn.allow_tf32  # torch.export reads this one
    after = [one.fp32_precision for one in (cudnn.conv, cudnn.rnn, onednn.conv)]
    assert after == ["tf32", rnn, "bf16"]
"""
    assert (
        subprocess.run([sys.executable, "-c", program]).returncode == 0
    )  # the switches are global


def test_detr_takes_every_convolution_at_full_precision(tmp_path):
    save_detr(tmp_path)
    model, seen, switch = load_detr(tmp_path), set(), torch.backends.cudnn.conv
    for part in model.modules():
        if isinstance(part, torch.nn.Conv2d):
            part.register_forward_hook(lambda *_: seen.add(switch.fp32_precision))
    model.detect(model.embed(np.zeros((40, 40), np.uint8)))
    assert seen == {"ieee"} and switch.fp32_precision == "tf32"
