"""A fault stops the build, even with the last good build's cache in place."""

import shutil

import pytest

from booktools.editions import read
from booktools.mutants.bugs import all_bugs


@pytest.fixture
def after_a_good_build(site, new_checkout):
    checkout = new_checkout()
    cache = ("_build", "en", ".jupyter_cache")
    shutil.copytree(site.parents[1].joinpath(*cache), checkout.root.joinpath(*cache))
    (checkout.root / "_build" / "html").mkdir()
    return checkout


def build(checkout, page):
    return checkout.run("-m", "booktools.build", page, "--lang", "en", "--out", "_build")


def runs(checkout):
    files = checkout.root.glob("_build/en/.jupyter_cache/*/executed/*/*.ipynb")
    return {(file, file.stat().st_mtime_ns) for file in files}


def test_unchanged_the_copy_builds_from_the_cache(after_a_good_build):
    before = runs(after_a_good_build)
    result = build(after_a_good_build, "shift-is-rotation")
    assert result.returncode == 0, result.stderr
    assert before and runs(after_a_good_build) == before
    page = after_a_good_build.root / "_build/html/book/en/shift-is-rotation.html"
    assert "data-claim" in read(page)


def test_a_new_label_reruns_its_chapter_alone(after_a_good_build):
    before = runs(after_a_good_build)
    messages = after_a_good_build.root / "encoder_lib" / "messages" / "residual.toml"
    messages.write_text(read(messages).replace("No skip paths", "a new label"), "utf-8")
    result = build(after_a_good_build, "residual")
    assert result.returncode == 0, result.stderr
    after = runs(after_a_good_build)
    assert len(before - after) == len(after - before) == 1 and len(after) > 16
    assert "a new label" in read(after_a_good_build.root / "_build/html/book/en/residual.html")


@pytest.mark.parametrize(
    ("name", "chapter"), [("rotation-sign-flipped", "shift-is-rotation"), ("no-scale", "scaling")]
)
def test_a_bug_in_the_library(after_a_good_build, name, chapter):
    bug = all_bugs()[name]
    path = after_a_good_build.root / "encoder_lib" / "model" / f"{bug.file}.py"
    path.write_text(bug.source, encoding="utf-8")
    result = build(after_a_good_build, chapter)
    assert result.returncode == 1
    assert any(name in result.stderr for name in ("NotProved", "ClaimFailed", "AssertionError"))
    assert not (after_a_good_build.root / "_build" / "html").exists()


def test_a_cell_that_raises(after_a_good_build):
    page = after_a_good_build.root / "book" / "en" / "scaling.md"
    page.write_text(read(page).replace("from encoder_lib", "1 / 0\nfrom encoder_lib", 1), "utf-8")
    result = build(after_a_good_build, "scaling")
    assert result.returncode == 1
    assert "ZeroDivisionError" in result.stderr
