"""The explorer as a reader uses it. What it shows is compared with `encoder_lib`."""

import json
import re
from pathlib import Path
from urllib.parse import urlencode

import pytest
import torch
from playwright.sync_api import expect

from booktools.editions import LOCALES, ROOT, read, words

INSPECT = read(Path(__file__).with_name("inspect.js"))
SAID = words("en", ROOT / "booktools" / "explore")
TIRED = "The animal didn't cross the street because it was too tired"
IT, ANIMAL = 10, 2
OWN = "A <img src=x> bird sang <b>loudly</b> & flew"
SHOWN = 0.001  # half of it is the rounding to three decimals, and the rest is for the stored data

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def model(needs_packages, trained):
    return trained("load_text_encoder")


@pytest.fixture(scope="module")
def manifest(site, model):
    return json.loads(read(site / "_static" / "explore" / "data" / "manifest.json"))


@pytest.fixture
def explore(visit, model):
    def explore(language="en", options=None, **state):
        return drawn(visit(f"book/{language}/explore.html#{urlencode(state)}", **options or {}))

    return explore


def drawn(page):
    page.evaluate("() => new Promise(requestAnimationFrame)")
    page.wait_for_selector(".x-stage[aria-busy=false] .x-side")
    return page


def numbers(page, selector):
    texts = page.locator(selector).all_inner_texts()
    return [float(text.replace("−", "-")) for text in texts if "wide" not in text]


def near(values, tolerance=SHOWN):
    return pytest.approx([float(value) for value in values], abs=tolerance)


def enter(page, text):
    page.get_by_role("textbox", name="Your sentence").fill(text)
    page.keyboard.press("Enter")


def status(page):
    return page.locator(".explorer").get_by_role("status")


def of_model(manifest):
    return re.compile("|".join(re.escape(file["name"]) for file in manifest["download"].values()))


def test_it_opens_on_a_weight_and_its_arithmetic_without_the_model(explore, model, manifest):
    page = explore()
    trace = {name: value[0, 1] for name, value in model.trace(TIRED).items()}
    weights = trace["layers.3.weights"]
    raw = trace["layers.3.q"][IT] @ trace["layers.3.k"][ANIMAL]
    assert numbers(page, ".x-weighed .x-number") == near(weights[IT])
    assert numbers(page, ".x-opened .x-sum b") == near([raw, raw / 32**0.5, weights[IT, ANIMAL]])
    total = trace["layers.3.scores"][IT].exp().sum()
    assert f"÷ {total:.1f}" in page.locator(".x-softmax .x-sum").inner_text()
    cells = page.locator(".x-cells > div").evaluate_all("cells => cells.map(cell => cell.title)")
    assert [float(title.rpartition(" ")[2]) for title in cells] == near(weights.flatten())

    page.get_by_role("button", name="Who looks at").click()
    assert numbers(page, ".x-weighed .x-number") == near(weights[:, IT])
    page.get_by_role("switch", name="Hide [CLS]").check()
    assert numbers(page, ".x-weighed .x-number") == near(weights[1:-1, IT])  # not scaled up

    page.get_by_role("switch", name="Scaling").uncheck()
    page.get_by_role("button", name="+ Compare").click()
    expect(page.locator(".x-side")).to_have_count(2)
    asked = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert not any(map(of_model(manifest).search, asked))
    expect(status(page)).to_contain_text(f"downloads {round(manifest['bytes'] / 1e6)} MB")


def test_every_step_shows_the_librarys_numbers_a_formula_and_a_chapter(explore, model, lands):
    layer, head, column = 2, 7, 21
    page = explore(step="tokens", layer=layer, head=head, column=column)
    trace = model.trace(TIRED)
    of = {name.rpartition(".")[2]: v[0] for name, v in trace.items() if f".{layer}." in name}
    x, z, m, f, r = (
        of[name][IT]
        for name in ("input", "attention_output", "middle", "feed_forward_output", "output")
    )
    ids, table = model.ids(TIRED)[0][0], model.embeddings
    parts = [table.words[ids[IT]], table.positions[IT], table.segments[0]]
    first, last = trace["layers.0.input"][0], trace["output"][0]

    def standard(row):
        return torch.nn.functional.layer_norm(row, row.shape, eps=1e-12)

    rows = {
        "tokens": [],
        "embeddings": parts[:1],
        "positions": [*parts, sum(parts), first[IT]],
        "qkv": [of[name][head, IT] for name in "qkv"],
        "scores": [],
        "weights": [],
        "mix": [*(of["weights"][head, IT, :, None] * of["v"][head]), of["heads"][head, IT]],
        "heads": [of["heads"][:, IT].flatten(), z],
        "add1": [x, z, x + z],
        "norm1": [x + z, standard(x + z), m],
        "feed-forward": [of["pre_activation"][IT], of["hidden"][IT]],
        "add2": [m, f, m + f],
        "norm2": [m + f, standard(m + f), r],
        "output": [first[IT], last[IT], last.mean(dim=0)],
    }
    assert page.locator(".x-pieces b").all_inner_texts() == model.tokens(TIRED)
    assert numbers(page, ".x-pieces small:last-child") == ids.tolist()
    for step, expected in rows.items():
        expect(page.locator(".map [aria-current]")).to_have_attribute("data-step", step)
        if step == "qkv":  # a walk enters the first layer
            assert "layer=0" in page.url
            page.get_by_role("radiogroup", name="Layer").get_by_role("radio", name="2").check()
            expect(page.locator(".x-stage")).to_contain_text("layer 1 handed on")
        if step == "heads":  # and stays on its number, now one of 384
            column += 32 * head
        read_out = ".x-vectors > div .x-number, .x-mix .x-number:not(small)"
        assert numbers(page, read_out) == near(row[column] for row in expected), step
        note = page.locator(".x-notes > :visible")
        assert note.locator(".math mjx-container[display]").count() == 1
        assert lands(f"book/en/{note.locator('a').first.get_attribute('href')}")
        for line in page.locator(".x-worked .x-sum").all_inner_texts():
            *_, work, result = line.translate(str.maketrans("−×÷", "-*/")).split("=")
            gelu = {"GELU": lambda a: float(torch.nn.functional.gelu(torch.tensor(a)))}
            # Each term is rounded, and the embeddings' σ of 0.07 magnifies that.
            assert eval(work, gelu) == pytest.approx(float(result), abs=0.005), line
        page.get_by_role("button", name="Next").click(force=True)


@pytest.mark.parametrize("language", LOCALES)
def test_on_a_phone_each_step_is_a_tap_away_and_fits(explore, language):
    phone = {"width": 375, "has_touch": True, "is_mobile": True, "color_scheme": "dark"}
    page = explore(language, phone, compare="The dog chased the cat")
    for part in page.locator(".map a[data-step]").all():
        part.tap()
        expect(part).to_have_attribute("aria-current", "step")
        assert page.evaluate(INSPECT)["faults"] == []
        assert not re.search(r"undefined|NaN|\{\w+\}", page.locator(".explorer").inner_text())
    page.locator(".map-heads").tap()
    page.locator(".x-side").first.locator(".x-thumbs div").nth(5 * 12 + 9).tap()
    assert "layer=5&head=9" in page.url


def test_the_keyboard_reaches_steps_heads_and_cells(explore, model):
    page = explore(step="norm2", layer=2)
    page.get_by_role("button", name="On to layer 3").press("Enter")
    page.locator(".map-scale").press("Enter")
    drawn(page)
    page.get_by_role("radiogroup", name="Head").get_by_role("radio", name="1", exact=True).focus()
    page.keyboard.press("ArrowRight")
    page.locator(".x-cells").click(position={"x": 3, "y": 3})
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "ArrowUp", "ArrowUp", "ArrowUp"):
        page.keyboard.press(key)
    score = model.trace(TIRED)["layers.3.scores"][0, 2, 0, 1]
    assert numbers(page, ".x-division b") == near([score])


def test_the_address_holds_the_state(explore):
    page = explore()
    page.get_by_role("button", name="The dog chased the cat").click()
    page.get_by_role("button", name="+ Compare").click()
    page.get_by_role("radiogroup", name="Layer").get_by_role("radio", name="5").check()
    page.get_by_role("switch", name="Positions").uncheck()
    drawn(page).locator(".x-side").last.get_by_role("button", name="chased", exact=True).click()
    before = drawn(page).locator(".x-panel").inner_text()
    page.get_by_role("button", name="Next").click()
    page.go_back()
    expect(page.locator(".x-panel")).to_have_text(before, use_inner_text=True)
    page.locator("a.footnote-reference").click()
    page.wait_for_url("**#*step=weights*")
    page.reload()
    expect(page.locator(".x-stage")).to_contain_text("Where “chased” looks")
    shown = numbers(page, ".x-weighed .x-number")
    page.locator(".twin-link").click()
    page.wait_for_url("**/zh/explore.html#*")
    assert numbers(drawn(page), ".x-weighed .x-number") == shown


def test_an_address_that_makes_no_sense_gives_the_first_view(explore):
    odd = explore(step="constructor", layer=6, head=-1, word=63, other="x", scaling="no")
    assert odd.locator(".x-stage").inner_text() == explore().locator(".x-stage").inner_text()


def test_what_the_page_says_to_try_comes_out_as_it_says(explore, model):
    page = explore()

    def follow(name):
        page.get_by_role("link", name=name).click()
        expect(page.locator(".x-side").first).to_be_in_viewport()
        return drawn(page)

    assert 0.9 < numbers(follow("The dog chased the cat"), ".x-similarity b")[0] < 0.999
    assert numbers(follow("switch off the positions"), ".x-similarity b") == [1]
    follow("Without scaling")
    cells = page.locator(".x-cells > div").evaluate_all("cells => cells.map(cell => cell.title)")
    unscaled = torch.tensor([float(title.rpartition(" ")[2]) for title in cells]).view(15, 15)
    weights = model.attention(TIRED)
    assert unscaled.amax(dim=1).median() > 0.95 > weights[3, 1].amax(dim=1).median()
    shown = numbers(follow("End on “wide”"), ".x-weighed .x-number")
    assert shown[15 + ANIMAL] < shown[ANIMAL] / 2
    assert "##" in follow("Rare words").locator(".x-pieces").inner_text()
    stripes = weights[..., [0, -1]].mean(dim=2).amax(dim=-1) > 0.5
    assert stripes.sum() >= 18  # "many": a quarter of the heads
    assert (weights[:, :, IT].argmax(dim=-1) == ANIMAL).sum() < 36  # "most do not"


def test_an_own_sentence_fetches_the_model_once_and_stays_text(explore, model, manifest):
    page = explore(text=OWN, step="weights", word=2)
    asked = []
    page.context.on("request", lambda request: asked.append(request.url))
    expect(status(page)).to_contain_text("This link has a sentence of its own")
    assert "Where “it” looks" in page.locator(".x-stage").inner_text()
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(status(page)).to_have_text(SAID["kept"])
    weights = model.attention(OWN)[3, 1, 2]
    assert numbers(drawn(page), ".x-weighed .x-number") == near(weights, 0.005)

    page.get_by_role("button", name="+ Compare").click()
    expect(page.locator(".x-sentence").first).to_have_text(OWN)
    page.reload()
    expect(page.locator(".x-sentence").first).to_have_text(OWN)
    assert page.locator(".explorer img, .x-sentence b").count() == 0
    assert len([*filter(of_model(manifest).search, asked)]) == len(manifest["download"])
    assert not any("bird" in url.partition("#")[0] for url in asked)

    enter(page, "喜欢")
    expect(page.locator(".x-warning")).to_contain_text("cannot spell: 2")
    enter(page, "word " * 62)  # the longest that it takes
    expect(page.locator(".x-side").first.locator(".x-cells > div")).to_have_count(64**2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("  ", "The sentence is empty"),
        ("word " * 63, "it makes 65 tokens, and this page draws at most 64"),
        ("word " * 50_000, "far too long"),
    ],
    ids=["empty", "long", "huge"],
)
def test_a_sentence_that_cannot_run_is_told_why_and_kept(explore, text, message):
    page = explore()
    enter(page, text)
    expect(status(page)).to_contain_text(message)
    assert page.get_by_role("textbox", name="Your sentence").input_value() == text
    assert "Where “it” looks" in page.locator(".x-stage").inner_text()


def test_a_failed_or_slow_download_says_so_and_loses_nothing(explore, manifest):
    page = explore()
    page.route(of_model(manifest), lambda route: route.fulfill(body="Sign in to this network"))
    enter(page, OWN)
    expect(status(page)).to_have_text(SAID["error_download"])
    page.reload()
    expect(page.get_by_role("textbox", name="Your sentence")).to_have_value(OWN)

    page.clock.install()
    page.route(of_model(manifest), lambda route: None)  # never answered
    with page.expect_request(of_model(manifest)):
        page.get_by_role("button", name="Run").click()
    page.clock.fast_forward(11_000)
    expect(status(page)).to_have_text(SAID["slow"])
    page.get_by_role("button", name="Next").click()
    page.go_back()
    expect(page.locator(".map [aria-current]")).to_have_attribute("data-step", "weights")
    page.get_by_role("button", name="Cancel").click()
    expect(status(page)).to_contain_text("The model reads English")
    expect(page.get_by_role("textbox", name="Your sentence")).to_have_value(OWN)


def test_numbers_that_fail_to_load_get_no_wrong_label(explore):
    page = explore(step="heads")
    page.route("**/*-layer-4.*", lambda route: route.fulfill(body=""), times=1)
    page.get_by_role("radiogroup", name="Layer").get_by_role("radio", name="4").check()
    expect(page.get_by_role("alert").filter(has_text="could not be loaded")).to_be_visible()
    assert "Layer 3, head 1" in page.locator(".x-stage").inner_text()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".x-stage")).to_contain_text("Layer 4, head 1")


def test_from_disk_or_without_scripts_the_page_says_why_and_lists_the_steps(
    visit, browser, site, model
):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto((site / "book" / "en" / "explore.html").as_uri())
        expect(page.locator(".x-notice")).to_contain_text("make serve")
    page = visit("book/en/explore.html", java_script_enabled=False)
    expect(page.locator(".x-notice")).to_have_text(SAID["needs_script"])
    assert page.locator(".x-notes .rubric:visible").count() == 14


@pytest.mark.parametrize("language", LOCALES)
@pytest.mark.parametrize("name", ["tour", "attention-idea", "attention-steps", "multi-head"])
def test_the_chapters_lead_here(site, language, name):
    page = read(site / "book" / language / f"{name}.html")
    assert 'href="explore.html' in page.partition("<article")[2].partition("</article>")[0]
