import re

import pytest

from booktools.editions import ROOT, read
from encoder_lib.cli import main
from encoder_lib.messages import language, set_language

SITE = "https://example.org/"


@pytest.mark.parametrize(("name", "lang"), [("README.md", "en"), ("README.zh.md", "zh")])
def test_the_readme_shows_what_the_checker_prints(name, lang, tmp_path, monkeypatch, capfd):
    """But for where the lines are broken, and the site's address."""
    pattern = r"```python\n(.*?)```.*?```text\n(.*?)```"
    source, shown = re.search(pattern, read(ROOT / name), re.DOTALL).groups()
    (tmp_path / "model.py").write_text(source, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENCODER_BOOK_URL", SITE)
    before = language()
    try:
        assert main(["examine", "model.py", "--lang", lang]) == 1
    finally:
        set_language(before)
    printed = capfd.readouterr().out.replace(SITE, "")
    assert "".join(printed.split()) == "".join(shown.split()), printed
