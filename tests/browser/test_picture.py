"""The picture at the head of the README."""

import pytest
from PIL import Image

from booktools import picture
from booktools.browser import NO_CHROMIUM, find_chromium


@pytest.mark.skipif(not find_chromium(), reason=NO_CHROMIUM)
def test_it_is_drawn_small_with_something_in_each_view(site, needs_packages, trained, tmp_path):
    trained("load_text_encoder")  # for the explorer
    assert picture.main([str(site), "--lang", "zh", "--out", str(tmp_path)]) == 0
    file = tmp_path / "book.zh.webp"
    assert file.stat().st_size < 110_000
    grey = Image.open(file).convert("L")
    width = grey.width // len(picture.VIEWS)
    for left in range(0, grey.width - width + 1, width):
        ink = sum(grey.crop((left, 0, left + width, grey.height)).histogram()[:128])
        assert 0.005 < ink / (width * grey.height) < 0.3  # neither blank nor dark


def test_without_a_site_it_says_what_to_do(tmp_path, capsys):
    with pytest.raises(SystemExit):
        picture.main([str(tmp_path)])
    assert "run make book" in capsys.readouterr().err
