import re

import pytest

from encoder_lib.messages import LANGUAGES, catalogue, set_language


def fields(message):
    without_formulas = re.sub(r"\$[^$]+\$", "", message)
    return set(re.findall(r"\{(\w+)", without_formulas))


def test_every_message_has_both_languages_with_the_same_fields():
    for key, message in catalogue().items():
        assert set(message) == set(LANGUAGES), key
        assert fields(message["en"]) == fields(message["zh"]), key


def test_an_unknown_language_is_refused():
    with pytest.raises(ValueError, match="one of en, zh"):
        set_language("fr")


def test_claims_and_twins_are_named_without_their_file():
    assert not [key for key in catalogue() if {"claim", "twin"} & set(key.split(".")[1:-1])]
