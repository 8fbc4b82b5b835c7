"""The formulas are steered by types, and cases are told apart by more than their words."""

import pickle
from dataclasses import fields, replace

import pytest
from torch import nn

from encoder_lib import messages
from encoder_lib.diagnose import diagnose, examine, formulas
from encoder_lib.diagnose.matching import explanations
from encoder_lib.diagnose.parts import PARTS
from encoder_lib.diagnose.problems import NoAttention


def test_no_formula_is_steered_by_a_string():
    values = [
        getattr(departure, field.name)
        for part in PARTS.values()
        for departure in part.departures
        for field in fields(departure)
    ]
    values += [each for value in values if isinstance(value, tuple) for each in value]
    assert values and not any(isinstance(value, str) for value in values)


@pytest.mark.parametrize(
    "departure", [formulas.LayerNorm(), formulas.LayerNorm(axes=(0,), unbiased=True)]
)
def test_a_departure_must_change_one_field(departure, monkeypatch):
    part = replace(PARTS["layer_norm"], departures={departure: "root-missing"})
    monkeypatch.setitem(PARTS, "faulty", part)
    with pytest.raises(ValueError, match="'root-missing' changes [02] fields"):
        explanations("faulty")


def test_a_model_with_no_attention_is_known_as_such_in_another_process():
    problem = pickle.loads(pickle.dumps(examine(nn.Linear(12, 12)))).problem
    assert isinstance(problem, NoAttention) and problem.kind == "not-understood"


def test_the_words_for_no_mask_decide_no_verdict(monkeypatch):
    words = dict.fromkeys(messages.LANGUAGES, "mask")  # which every description of a mask holds
    monkeypatch.setitem(messages.catalogue(), "examine.mask.none", words)
    attention = nn.MultiheadAttention(12, 2, batch_first=True)
    report = diagnose("masked_attention", attention)
    assert "mask" in report.description and report.verdict == "correct"
