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
from booktools.editions import LOCALES
from booktools.playground.data import random_vectors, typical_first, weights_by_width
from booktools.playground.panels import MAKING, PANELS, TIRED, WIDE, WITH_FULL_STOP
from encoder_lib import attention, sinusoidal_encoding
from encoder_lib.messages import catalogue
from tests.browser.panels import Figure, built

editions = pytest.mark.parametrize("language", LOCALES)


@pytest.fixture(scope="module")
def minilm(trained):
    return trained("load_text_encoder")


@pytest.fixture(scope="module")
def coffee(trained):
    """DETR's objects, and what four points attend to: (layers, heads, rows, columns), in shares."""
    detr, points = trained("load_detr"), [(360, 280), (290, 135), (277, 150), (590, 390)]
    tokens = detr.embed(skimage.data.coffee())
    maps = detr.attention(tokens, points) * 950
    return detr.detect(tokens)[0], dict(zip(points, maps, strict=True))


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
    check_attention(it, minilm, WIDE, "it", "animal", 3, 1)
    it.press("[name=sentence]", "Tab", "ArrowLeft", "Tab", "End", "Tab", "ArrowDown", "ArrowLeft")
    check_attention(it, minilm, WIDE, "because", "[SEP]", 2, 0)
    it.panel.locator("[name=sentence]").select_option(index=2)
    it.panel.get_by_role("radio", name="voting").tap()
    it.panel.get_by_role("radio", name=it.say("attention.place", layer=0, head=7)).tap()
    check_attention(it, minilm, MAKING, "voting", "[SEP]", 0, 7)
    it.fits()
    assert it.panel.locator("[name=head]").first.bounding_box()["width"] > 23  # fits a finger


def test_another_sentence_keeps_the_query_and_the_key(minilm, figure):
    it = figure("attention-idea", "en")
    sentence, key = it.panel.locator("[name=sentence]"), it.panel.locator("[name=key]")

    def change(to, query, sought, *swapped):
        sentence.select_option(index=[TIRED, WIDE, MAKING].index(to))
        check_attention(it, minilm, to, query, sought, 3, 1)
        notes = [it.say("attention.swapped", picked=old, token=new) for old, new in swapped]
        assert it.panel.locator(".try-swaps").text_content() == " ".join(notes)

    it.panel.get_by_role("radio", name="was").tap()
    key.select_option(label="tired")
    change(WIDE, "was", "wide", ("tired", "wide"))
    change(MAKING, "making", "difficult", ("was", "making"), ("tired", "difficult"))
    change(TIRED, "was", "tired")  # a stand-in is not a pick

    second_the = minilm.tokens(TIRED[0]).index("street") - 1
    it.panel.get_by_role("radio", name="it:").tap()
    key.select_option(index=second_the)
    change(MAKING, "it", "the")
    sentence.select_option(index=1)
    expect(key).to_have_value(str(second_the))


def test_the_heads_of_chapter_7(minilm, figure):
    check_attention(figure("multi-head", "en", 1280), minilm, WITH_FULL_STOP, "it", "tired", 5, 9)


@editions
def test_softmax(figure, language):
    it, (queries, keys) = figure("scaling", language), random_vectors(8, 1024)
    widths = [2**power for power in range(11)]
    order = typical_first(weights_by_width(queries, keys, widths, power) for power in (0, 0.5, 1))
    queries, keys = queries[order], keys[order]

    def weights_at(width, side):
        q, k = queries[..., :width], keys[..., :width]
        divisor = {"raw": 1, "scaled": math.sqrt(width), "overscaled": width}[side]
        return attention(q, k, k[..., :1], scale=1 / divisor)[1][:, 0]

    def mean(weights):
        return f"{weights.amax(dim=1).mean():.2f}"

    def check(draw, width, side="raw"):
        charts = {"chosen": weights_at(width, side), "scaled": weights_at(width, "scaled")}
        largest = {name: f"{weights[draw - 1].max():.2f}" for name, weights in charts.items()}
        it.reads("softmax.reading", draw=draw, shown=20, width=width, **largest)  # this waits
        for place, weights in enumerate(charts.values(), 1):
            chart = f".try-side:nth-child({place})"
            it.shows(f"{chart} .try-bars span", weights[draw - 1])
            line = it.say("softmax.mean", draws=1000, mean=mean(weights))
            assert it.panel.locator(f"{chart} .try-mean").text_content() == line
        title = it.say("softmax.yours", division=it.say(f"softmax.{side}"))
        assert it.panel.locator(".try-side b").first.text_content() == title
        ends = {"first": mean(weights_at(1, side)), "last": mean(weights_at(1024, side))}
        effect = it.say(f"softmax.effect.{side}", **ends)
        assert it.panel.locator(".try-effect").text_content() == effect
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
    it.fits()
    it.panel.get_by_role("radio", name="dₖ", exact=True).tap()
    check(1, 1024, "overscaled")
    it.press("[name=divisor]:checked", "ArrowLeft")
    check(1, 1024, "scaled")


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
    it.fits()


@editions
def test_photo(coffee, figure, language):
    it, (objects, shares) = figure("detr", language), coffee
    pixels = "canvas => [...canvas.getContext('2d').getImageData(0, 0, 38, 25).data]"
    palette = colormaps["inferno"](np.linspace(0, 1, 32), bytes=True).astype(int)

    def check(point, layer, head=None):
        expected = shares[point][layer].mean(dim=0) if head is None else shares[point][layer, head]
        down, across = divmod(int(expected.argmax()), 38)
        it.reads(
            "photo.reading",
            layer=layer,
            heads=it.say("photo.all_heads" if head is None else "photo.one_head", head=head),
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
    it.panel.get_by_role("radiogroup", name=it.say("photo.layer")).get_by_label("5").tap()
    check((290, 135), 5)
    it.panel.get_by_role("radiogroup", name=it.say("photo.head")).get_by_label("6").tap()
    check((290, 135), 5, 6)
    it.press("[name=layer]:checked", *5 * ["ArrowLeft"], "Tab", "ArrowRight")
    it.press("[name=head]:checked", "Tab", "ArrowRight", "Tab", "ArrowLeft")
    check((277, 150), 0, 7)
    heat.hover()
    it.page.mouse.down()
    heat.hover(position=at(heat, (590, 390)))
    it.page.mouse.up()
    check((590, 390), 0, 7)

    boxes, frame = it.panel.get_by_role("listitem"), photo.bounding_box()
    assert [one.label for one in objects] == ["cup", "dining table", "spoon"]
    for box, one in zip(boxes.all(), objects, strict=True):
        name = catalogue()[f"detr.label.{one.label}"][language]
        assert box.locator("b").text_content() == f"{name} {one.score:.3f}"
        x, y, width, height = (box.bounding_box()[side] for side in ("x", "y", "width", "height"))
        corners = np.array([[x, y], [x + width, y + height]]) - [frame["x"], frame["y"]]
        # The table's box is cut at the photograph's edge, which it passes by 0.1 of a pixel.
        assert corners.flatten() * 600 / frame["width"] == pytest.approx(one.box, abs=0.25)
    left, top, right, bottom = (np.array(objects[0].box) // (2 * [600 / 38, 16])).astype(int) + 1
    spoken = it.say("photo.box", left=left, top=top, right=right, bottom=bottom)
    expect(boxes.first).to_contain_text(spoken)
    it.fits()
    it.panel.get_by_role("checkbox").tap()
    expect(boxes).to_have_count(0)


def test_each_heads_maps_are_a_small_download(site):
    built(site, "detr")
    sheets = list((site / "_static" / "playground" / "data" / "detr").glob("*.png"))
    assert len(sheets) == 6 * (8 + 1)
    assert max(f.stat().st_size + f.with_suffix(".js").stat().st_size for f in sheets) < 400_000


def fetched(page):
    urls = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    return re.findall(r"playground/data/[\w-]+/([\w.]+)", " ".join(urls))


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
        it.press("[name=layer]:checked", *3 * ["ArrowLeft"], "Tab", "ArrowRight")
        expect(it.panel.get_by_role("status")).to_contain_text("In layer 0 (head 0)")
        assert it.panel.locator("canvas").screenshot() != before
