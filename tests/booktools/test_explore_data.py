"""The explorer's files. `tests/browser/test_explore_engine.py` checks the numbers in them."""

import gzip
import hashlib
import json
import math
import runpy
import struct
import sys

import pytest
import torch

import encoder_lib.pretrained
from booktools.explore.data import files, manifest, ready
from booktools.web import packages
from encoder_lib.pretrained import ModelUnavailable


@pytest.fixture(scope="module")
def model(trained):
    return trained("load_text_encoder")


@pytest.fixture(scope="module")
def built(site, needs_packages, model):
    """The site's folder of data, and its manifest."""
    [graph] = site.rglob("graph.*.gzip")
    return graph.parent, json.loads((graph.parent / "manifest.json").read_bytes())


def test_numbers_are_stored_as_the_format_says(tmp_path):
    tensors = {"a": torch.tensor([[0.0, -0.5, 0.6]]), "b": torch.tensor([100.0])}
    file = files.save_tensors(tmp_path, "some", tensors, 0.5, tokens=["x"])
    content = gzip.decompress((tmp_path / file["name"]).read_bytes())
    [length] = struct.unpack_from("<I", content)
    assert json.loads(content[4 : 4 + length]) == {
        "step": 0.5,
        "shapes": {"a": [1, 3], "b": [1]},
        "notes": {"tokens": ["x"]},
    }
    assert list(content[4 + length :]) == [0, 1, 2, 400 - 256, 0, 0, 0, 1]


@pytest.mark.parametrize("number", [math.nan, -math.inf, 2.0**30])
def test_a_number_that_does_not_fit_is_refused(tmp_path, number):
    with pytest.raises(ValueError, match="some holds a number that is too large"):
        files.save_tensors(tmp_path, "some", {"a": torch.tensor([0.0, number])}, 1.0)


def test_without_the_model_no_folder_is_left(tmp_path, monkeypatch, capsys):
    def unavailable():
        raise ModelUnavailable("The hub is out of reach.")

    monkeypatch.setattr(encoder_lib.pretrained, "load_text_encoder", unavailable)
    monkeypatch.setattr(sys, "argv", ["data", str(tmp_path / "data")])
    runpy.run_module("booktools.explore.data")
    assert "The hub is out of reach." in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_without_the_packages_only_the_ready_made_data_is_written(tmp_path, monkeypatch, model):
    monkeypatch.setattr(packages, "present", lambda: False)
    monkeypatch.setattr(ready, "SENTENCES", ["Hello"])
    manifest.write(model, folder := tmp_path / "data")
    written = json.loads((folder / "manifest.json").read_bytes())
    assert (written["download"], written["bytes"]) == (None, 0)
    assert {file.name[:4] for file in folder.iterdir()} == {"mani", "norm", "run-"}


def test_the_downloads_are_small_enough(built):
    folder, written = built
    download, first_views = (
        [(folder / file["name"]).stat().st_size for file in written[key].values()]
        for key in ("download", "runs")
    )
    assert sum(download) == written["bytes"] <= 60e6
    assert max(download) <= 25e6
    assert max(first_views) + written["norms"]["bytes"] < 150e3


def test_every_name_holds_the_digest_of_its_file(built):
    folder, _ = built
    for file in set(folder.iterdir()) - {folder / "manifest.json"}:
        assert f".{hashlib.sha256(file.read_bytes()).hexdigest()[:10]}." in file.name


def test_the_graph_names_no_file_of_the_machine_that_built_it(built):
    folder, written = built
    graph = gzip.decompress((folder / written["download"]["graph"]["name"]).read_bytes())
    assert b"Softmax" in graph
    assert b".py" not in graph
