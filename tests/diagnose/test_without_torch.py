"""The checker of functions where torch cannot be imported, as in a browser."""

import json

import pytest

from encoder_lib.diagnose.catalogue import VARIANTS, WARNINGS
from encoder_lib.diagnose.parts import PARTS
from tests.bare import run_bare
from tests.diagnose.numpy_code import CASES, summary

CHILD = """
import json
from encoder_lib.messages import set_language
from tests.diagnose.numpy_code import CASES, SCALE, report_on, summary

def shown(*edit):
    report = report_on("attention", dict([edit]))
    links = [finding.link for finding in report.findings]
    return {"verdict": report.verdict, "text": repr(report), "html": report._repr_html_(),
            "links": links}

found = {":".join(case): summary(*case) for case in CASES}
found["import"] = shown("    scores =", "    import torch.nn.functional as F\\n    scores =")
found["name"] = shown("softmax(scores)", "torch.softmax(scores, -1)")
found["method"] = shown("softmax(scores)", "scores.softmax(dim=-1)")
found["transpose"] = shown("k.mT", "k.transpose(-2, -1)")
found["en"] = shown(SCALE, "")
set_language("zh")
found["zh"] = shown(SCALE, "")
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def without():
    return json.loads(run_bare(CHILD))


@pytest.mark.parametrize(("part", "ids"), CASES)
def test_a_numpy_function_gets_the_same_report_as_with_torch(without, part, ids):
    found, faults = without[f"{part}:{ids}"], set(ids.split()) - WARNINGS.keys()
    verdict = "wrong" if faults - VARIANTS.keys() else "variant" if faults else "correct"
    assert (found["verdict"], found["ids"]) == (verdict, ids.replace("?", "").split())
    assert found["lines"].keys() == {name.strip("?") for name in faults}
    assert found == summary(part, ids)


def test_the_cases_hold_every_id_that_a_numpy_function_can_get():
    named = {name for part in PARTS.values() for name in " ".join(part.departures.values()).split()}
    tried = {name for _, ids in CASES for name in ids.split()}
    assert tried == named | WARNINGS.keys() - {"no-gradient"} | {"?"}


@pytest.mark.parametrize("case", ["import", "name", "method", "transpose"])
def test_code_for_torch_is_unchecked_and_told_why(without, case):
    assert without[case]["verdict"] == "unchecked"
    assert "run it where torch is installed" in without[case]["text"]
    assert ("uses torch" in without[case]["text"]) == (case in ("import", "name"))


@pytest.mark.parametrize(("language", "place"), [("en", "Line 9:"), ("zh", "第 9 行：")])
def test_the_plain_report_holds_the_name_the_line_and_the_link(without, language, place):
    report = without[language]
    (link,) = report["links"]
    assert link.endswith(f"book/{language}/scaling.html#why-root-dk")
    for words in ("no-scale", place, "weights = softmax(scores)", link):
        assert words in report["text"] and words in report["html"]
