"""The interactive figures, worked by keyboard, touch and mouse, against `encoder_lib`."""

import math
import re

import numpy as np
import pytest
import skimage.data
import torch
from matplotlib import colormaps
from playwright.sync_api import expect

from booktools.browser import settle
from booktools.editions import LOCALES, read
from booktools.playground.data import random_vectors, typical_first, weights_by_width
from booktools.playground.panels import MAKING, PANELS, TIRED, WIDE, WITH_FULL_STOP
from encoder_lib import attention, sinusoidal_encoding
from encoder_lib.messages import catalogue

expect.set_options(timeout=30_000)  # as long as Playwright waits for anything else
editions = pytest.mark.parametrize("language", LOCALES)


@pytest.fixture(scope="module")
def minilm(trained):
    return trained("load_text_encoder")


@pytest.fixture(scope="module")
def shares(trained):
    """What four points of the cup attend to: (layers, rows, columns), in even shares."""
    detr, points = trained("load_detr"), [(360, 280), (290, 135), (277, 150), (590, 390)]
    maps = detr.attention(detr.embed(skimage.data.coffee()), points).mean(dim=2) * 950
    return dict(zip(points, maps, strict=True))


class Figure:
    """A page's panel, scrolled into view."""

    def __init__(self, page, language):
        self.page, self.language = page, language
        self.panel = page.locator(".playground")
        self.panel.scroll_into_view_if_needed()
        expect(self.panel.get_by_role("status")).to_contain_text(re.compile(r"\d"))

    def say(self, key, **values):
        return catalogue()[f"playground.{key}"][self.language].format(**values)

    def reads(self, key, **values):
        expect(self.panel.get_by_role("status")).to_have_text(self.say(key, **values))

    def press(self, selector, *keys):
        self.panel.locator(selector).focus()
        for key in keys:
            self.page.keyboard.press(key)

    def tap_end(self, slider):
        control = self.panel.locator(f"[name={slider}]")
        control.tap(position={"x": control.bounding_box()["width"] - 2, "y": 18})

    def numbers(self, selector):
        text = " ".join(self.panel.locator(selector).all_text_contents()).replace("−", "-")
        return [float(number) for number in re.findall(r"-?\d*\.?\d+", text)]

    def shows(self, selector, values):
        """Half of the last digit shown, and float32's rounding."""
        assert self.numbers(selector) == pytest.approx(values.flatten().tolist(), abs=0.005 + 1e-5)


@pytest.fixture
def figure(visit, site):
    def figure(name, language, width=375):
        return Figure(visit(built(site, name, language), width, has_touch=True), language)

    return figure


def check_attention(figure, model, sentence, query, key, layer, head):
    tokens = model.tokens(sentence[0])
    weights = model.attention(sentence[0])[:, :, tokens.index(query)]
    largest = [
        figure.say("attention.share", token=tokens[i], weight=f"{weights[layer, head, i]:.2f}")
        for i in weights[layer, head].topk(3).indices
    ]
    place = figure.say("attention.place", layer=layer, head=head)
    shares = figure.say("all.comma").join(largest)
    figure.reads("attention.reading", place=place, query=query, shares=shares)
    assert figure.panel.locator(".try-tokens span").all_text_contents() == tokens
    figure.shows(".try-tokens small", weights[layer, head])
    figure.shows(".try-heads small", weights[..., tokens.index(key)])


@editions
def test_attention(minilm, figure, language):
    it = figure("attention-idea", language)
    check_attention(it, minilm, TIRED, "it", "animal", 3, 1)
    it.press("[name=sentence]", "ArrowDown")
    check_attention(it, minilm, WIDE, "it", "street", 3, 1)
    it.press("[name=sentence]", "Tab", "ArrowLeft", "Tab", "End", "Tab", "ArrowDown", "ArrowLeft")
    check_attention(it, minilm, WIDE, "because", "[SEP]", 2, 0)
    it.panel.locator("[name=sentence]").select_option(index=2)
    it.panel.get_by_role("radio", name="voting").tap()
    it.panel.get_by_role("radio", name=it.say("attention.place", layer=0, head=7)).tap()
    check_attention(it, minilm, MAKING, "voting", "difficult", 0, 7)
    assert it.panel.locator("[name=head]").first.bounding_box()["width"] > 23  # fits a finger


def test_the_heads_of_chapter_7(minilm, figure):
    check_attention(figure("multi-head", "en", 1280), minilm, WITH_FULL_STOP, "it", "tired", 5, 9)


@editions
def test_softmax(figure, language):
    it, (queries, keys) = figure("scaling", language), random_vectors(8, 1024)
    widths = [2**power for power in range(11)]
    order = typical_first(weights_by_width(queries, keys, widths, scale) for scale in (1, None))
    queries, keys = queries[order], keys[order]

    def check(draw, width):
        q, k = queries[..., :width], keys[..., :width]
        scales = {"raw": 1, "scaled": width**-0.5}
        sides = {side: attention(q, k, k[..., :1], scale=s)[1][:, 0] for side, s in scales.items()}
        largest = {side: f"{weights[draw - 1].max():.2f}" for side, weights in sides.items()}
        it.reads("softmax.reading", draw=draw, shown=20, width=width, **largest)  # this waits
        for side, weights in sides.items():
            chart = f"[data-side={side}]"
            it.shows(f"{chart} .try-bars span", weights[draw - 1])
            mean = it.say("softmax.mean", draws=1000, mean=f"{weights.amax(dim=1).mean():.2f}")
            assert it.panel.locator(f"{chart} .try-mean").text_content() == mean
        assert it.panel.get_by_role("slider").get_attribute("aria-valuetext") == str(width)

    check(1, 4)
    it.press("[name=width]", *4 * ["ArrowRight"], "Tab", "Space")
    check(2, 64)
    it.tap_end("width")
    it.panel.get_by_role("button", name=it.say("softmax.again")).tap()
    check(3, 1024)
    # Not Space: just after a tap, Chromium can drop a press that acts only on the key's release.
    it.press("[name=again]", *18 * ["Enter"])
    check(1, 1024)


@editions
def test_clocks(figure, language):
    it, table = figure("shift-is-rotation", language), sinusoidal_encoding(57, 32)[:, :8]
    tips = """hands => hands.flatMap(hand => {
        const tip = new DOMPoint(0, -1).matrixTransform(hand.transform.baseVal[0].matrix);
        return [tip.x, -tip.y]; })"""

    def check(pos, k):
        angles = [f"{math.degrees(k * 10000 ** (-i / 16)):.0f}°" for i in range(4)]
        it.reads("clocks.reading", pos=pos, end=pos + k, angles=it.say("all.comma").join(angles))
        for hand, row in (("before", table[pos]), ("after", table[pos + k])):
            it.shows(f"small.{hand}", row)
            drawn = it.panel.locator(f"path.{hand}").evaluate_all(tips)
            assert drawn == pytest.approx(row.tolist(), abs=1e-4)  # SVG's angles are float32

    check(7, 2)
    it.press("[name=pos]", "ArrowRight", "ArrowRight")
    check(9, 2)
    it.press("[name=pos]", "Home", "Tab", "Home")
    check(0, 0)
    it.tap_end("pos")
    it.tap_end("k")
    check(50, 6)


@editions
def test_photo(shares, figure, language):
    it = figure("detr", language)
    pixels = "canvas => [...canvas.getContext('2d').getImageData(0, 0, 38, 25).data]"
    palette = colormaps["inferno"](np.linspace(0, 1, 32), bytes=True).astype(int)

    def check(point, layer):
        expected = shares[point][layer]
        down, across = divmod(int(expected.argmax()), 38)
        it.reads(
            "photo.reading",
            layer=layer,
            row=point[1] * 25 // 400 + 1,
            column=point[0] * 38 // 600 + 1,
            down=down + 1,
            across=across + 1,
            times=f"{expected.max():.1f}",
        )
        colours = np.reshape(it.panel.locator("canvas").evaluate(pixels), (25, 38, 1, 4))
        octaves = torch.tensor(abs(colours - palette).sum(axis=-1).argmin(axis=-1)) * 5 / 31 - 1
        # Half of the step between two colours.
        assert (octaves - expected.log2().clamp(-1, 4)).abs().max() < 2.5 / 31 + 1e-4

    def at(picture, point):
        scale = picture.bounding_box()["width"] / 600
        return {"x": point[0] * scale, "y": point[1] * scale}

    photo, heat = it.panel.get_by_role("img").all()
    check((360, 280), 3)
    assert [name for name in fetched(it.page) if name.endswith(".png")] == ["3.png"]
    photo.tap(position=at(photo, (290, 135)))
    it.tap_end("layer")
    check((290, 135), 5)
    it.press("[name=layer]", "Home", "Tab", "ArrowRight", "Tab", "ArrowLeft")
    check((277, 150), 0)
    heat.hover()
    it.page.mouse.down()
    heat.hover(position=at(heat, (590, 390)))
    it.page.mouse.up()
    check((590, 390), 0)


def fetched(page):
    urls = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    return re.findall(r"playground/data/[\w-]+/([\w.]+)", " ".join(urls))


def built(site, name, language="en"):
    if 'class="not-run"' in read(site / "book" / language / f"{name}.html"):
        pytest.skip(f"{name} was built without its model")
    return f"book/{language}/{name}.html"


def test_data_waits_for_the_reader_and_paper_gets_the_still(visit, site):
    page = visit(built(site, "attention-idea"))
    assert fetched(page) == []
    it = Figure(page, "en")
    assert fetched(page) == ["0.js"]
    page.emulate_media(media="print")
    expect(it.panel).to_be_hidden()
    expect(page.locator("#fig-it-heads-wide img")).to_be_visible()


@pytest.mark.parametrize("name", PANELS)
def test_without_scripts_the_still_stands_alone(visit, site, name):
    page = visit(built(site, name), java_script_enabled=False)
    assert page.locator(f"#{PANELS[name].still} img").is_visible()
    assert page.locator(f"#{PANELS[name].still} + .playground").count() == 1
    assert not page.locator(".playground").is_visible()


def test_opened_from_disk(browser, site):
    url = (site / built(site, "detr")).as_uri()
    with browser.new_page() as page:
        page.goto(url)
        settle(page)
        it = Figure(page, "en")
        before = it.panel.locator("canvas").screenshot()
        it.press("[name=layer]", "Home")
        expect(it.panel.get_by_role("status")).to_contain_text("In layer 0")
        assert it.panel.locator("canvas").screenshot() != before


def test_data_that_fails_to_load_is_reported_and_asked_for_again(browser, site_url):
    with browser.new_page() as page:
        page.route("**/playground/data/**", lambda route: route.abort())
        page.goto(f"{site_url}book/en/shift-is-rotation.html")
        page.locator(".playground [name=k]").focus()
        expect(page.locator(".try-reading")).to_contain_text("could not be loaded")
        page.unroute_all()
        page.keyboard.press("ArrowRight")
        expect(page.locator(".try-reading")).to_contain_text("From position 7 to position 10")
