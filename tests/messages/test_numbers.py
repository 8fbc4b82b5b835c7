import re

import numpy as np
import pytest

from booktools.editions import ROOT, read
from encoder_lib.messages.numbers import number


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (-1.5, ".2f", "−1.50"),
        (-0.004, ".2f", "0.00"),
        (-3e-7, ".0e", "−3e−07"),
        (np.float32(2), "g", "2"),
    ],
)
def test_a_number_has_a_minus_sign_unless_it_rounds_to_zero(value, number_format, expected):
    assert number(value, number_format) == expected


def test_no_figure_makes_its_own_minus_sign():
    files = list((ROOT / "encoder_lib" / "figures").glob("*.py"))
    assert files
    assert [file.name for file in files if re.search(r'replace\("-\w*", "−', read(file))] == []
