"""The book's two editions: where their files are, and the site's own words in each."""

import tomllib
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SITE = ROOT / "_build" / "html"
LOCALES = {"en": "en", "zh": "zh_CN"}  # Sphinx's name for each language
TWIN = {"en": "zh", "zh": "en"}


def read(path: Path) -> str:
    """A text file, with or without a byte-order mark."""
    return path.read_text(encoding="utf-8-sig")


def sources(language: str) -> list[Path]:
    """Every page of an edition."""
    return sorted((ROOT / "book" / language).glob("*.md"))


@cache
def words(language: str, folder: Path = Path(__file__).parent) -> dict[str, str]:
    """The site's own words, by key, or those of the part in `folder`."""
    catalogue = tomllib.loads(read(folder / "words.toml"))
    return {key: translations[language] for key, translations in catalogue.items()}
