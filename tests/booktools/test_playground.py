"""How the interactive figures get into a build. tests/browser works the figures themselves."""

import json
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from bs4 import BeautifulSoup

from booktools import playground
from booktools.editions import LOCALES, ROOT, read
from booktools.playground import data
from booktools.playground.panels import PANELS, Panel, render
from booktools.reuse import RECORDER
from booktools.site import execution


@pytest.fixture
def app(tmp_path, monkeypatch, new_checkout):
    monkeypatch.setattr(playground, "logger", Mock())
    root = new_checkout().root
    monkeypatch.chdir(root)
    monkeypatch.setenv("PYTHONPATH", str(root / RECORDER.relative_to(ROOT)))
    (tmp_path / "cache" / "logs").mkdir(parents=True)
    cache = str(tmp_path / "cache")
    config = SimpleNamespace(language="en", book_has_twin=True, nb_execution_cache_path=cache)
    return Mock(config=config, srcdir=root, outdir=tmp_path / "html")


def attach(app, page, body=None):
    still = f'<figure id="other"></figure><figure id="{PANELS[page].still}"></figure><p>On.</p>'
    context = {"body": body or still}
    playground.attach(app, f"book/en/{page}", "page.html", context, Mock())
    return BeautifulSoup(context["body"], "html.parser")


@pytest.mark.parametrize("panel", PANELS.values(), ids=PANELS)
def test_each_panel_has_its_still_and_its_scripts_words(panel):
    assert f"name: {panel.still}," in read(ROOT / "book" / "en" / f"{panel.page}.md")
    scripts = ROOT / "book" / "_static" / "playground"
    source = read(scripts / "playground.js") + read(scripts / f"{panel.kind}.js")
    used = set(re.findall(r'say\("(\w+)"', source))
    for language in LOCALES:
        element = BeautifulSoup(render(panel, language, "1"), "html.parser").div
        assert "reading" in used and used <= json.loads(element["data-words"]).keys()


def test_a_panel_follows_its_still(app):
    page = attach(app, "shift-is-rotation")
    assert (
        len(page.select(".playground")) == len(page.select("#fig-clock-hands + [hidden] + p")) == 1
    )
    folder = app.outdir / "book" / "en" / page.select_one(".playground")["data-folder"]
    assert '"format":1' in read(folder.resolve() / "numbers.js")


def test_a_missing_still_is_a_warning_unless_its_model_was_not_run(app):
    assert not attach(app, "detr", '<div class="not-run"></div>').select(".playground")
    playground.logger.warning.assert_not_called()
    assert not attach(app, "detr", "<p>No figure.</p>").select(".playground")
    assert "fig-detr-attention" in playground.logger.warning.call_args.args[0]


def test_without_its_model_a_panel_is_left_out_and_nothing_is_kept(app, monkeypatch, capfd):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(app.outdir))
    assert not attach(app, "multi-head").select(".playground")
    assert "the interactive figure is left out" in capfd.readouterr().err
    assert [path.name for path in Path(app.config.nb_execution_cache_path).iterdir()] == ["logs"]


def test_data_is_made_once_for_both_editions_and_again_when_its_code_changes(app, monkeypatch):
    monkeypatch.setattr(execution, "subprocess", Mock(wraps=subprocess))

    def build(*changed):
        for name in changed:
            with (app.srcdir / "encoder_lib" / name).open("a", encoding="utf-8") as file:
                file.write("# more\n")
        execution.project.cache_clear()
        page = attach(app, "shift-is-rotation")
        return page.select_one(".playground")["data-version"], execution.subprocess.run.call_count

    app.config.language = "zh_CN"
    version, runs = build()
    assert runs == 0
    app.config.book_has_twin = False
    assert build() == build() == (version, 1)
    assert build("figures/rotation.py")[1] == 1
    new_version, runs = build("model/positions.py")
    assert new_version != version and runs == 2


def test_a_sentence_stays_text():
    panel = Panel("page", "still", "attention", {"sentences": [("Is it <b>bold</b>", "it", "b")]})
    assert "it &lt;b&gt;bold" in render(panel, "en", "1")


@pytest.fixture(scope="module")
def softmax_numbers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("softmax") / "panel"
    data.write(PANELS["scaling"], folder)
    return json.loads(read(folder / "numbers.js").partition("=")[2].rstrip(";\n"))


def test_the_softmax_panel_opens_on_a_typical_draw(softmax_numbers):
    q, k = data.random_vectors(8, 1024)
    for place, width in enumerate(PANELS["scaling"].settings["widths"]):
        dots = (q[..., :width] * k[..., :width]).sum(dim=-1)
        for side, divisor in {"raw": 1, "scaled": width**0.5, "overscaled": width}.items():
            largest = (dots / divisor).softmax(dim=1).amax(dim=1)
            low, high = largest.quantile(torch.tensor([0.1, 0.9]))
            first = max(softmax_numbers[side]["weights"][0][place]) / 1000
            assert low - 0.001 <= first <= high, (side, width)  # a stored weight is cut


def test_the_softmax_panels_lines_are_true_to_its_numbers(softmax_numbers):
    sides = ("raw", "scaled", "overscaled")
    raw, scaled, overscaled = (softmax_numbers[side]["largest"] for side in sides)  # thousandths
    assert raw == sorted(raw) and raw[-1] > 950  # "climbs", "nearly all the weight"
    assert max(scaled) < 1.25 * min(scaled)  # "about as uneven at every width"
    assert overscaled == sorted(overscaled, reverse=True)  # "falls"
    widest = [weight for draw in softmax_numbers["overscaled"]["weights"] for weight in draw[-1]]
    assert widest == pytest.approx([125] * 160, rel=0.125)  # "nearly 1/8": 4 spreads of 1/32


def test_a_stored_weight_rounds_as_the_weight_itself_does():
    weights = torch.rand(10_000, generator=torch.Generator().manual_seed(0))
    shown = [(stored + 5) // 10 / 100 for stored in data.thousandths(weights)]
    assert shown == [round(weight, 2) for weight in weights.tolist()]
