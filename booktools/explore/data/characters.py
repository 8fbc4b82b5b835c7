"""What the library's tokenizer does to each character, as a table for the browser.

The JavaScript tokenizer asks the browser which characters are accents, punctuation or capitals.
The library has tables of its own, from an older Unicode, and the two differ.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

SURROGATES = range(0xD800, 0xE000)
#: The other code points, but for planes 4 to 13, in which Unicode has no character.
IN_USE = (range(0xD800), range(0xE000, 0x40000), range(0xE0000, 0x110000))


def character_class(characters: Iterable[str]) -> str:
    """A regular expression, in JavaScript's spelling, for any one of `characters`."""
    points = sorted(map(ord, characters))
    runs = [list(run) for _, run in groupby(enumerate(points), lambda pair: pair[1] - pair[0])]
    return "[" + "".join(rf"\u{{{run[0][1]:x}}}-\u{{{run[-1][1]:x}}}" for run in runs) + "]"


def table(tokenizer: Any) -> dict[str, Any]:
    """The characters that are `dropped`, `changed` into others, and then a word `alone`."""
    every = [chr(point) for span in IN_USE for point in span]
    every.remove("|")  # it keeps the others apart, and stays as it is
    normal = tokenizer.normalizer.normalize_str("|".join(every)).split("|")
    changed = {old: new for old, new in zip(every, normal, strict=True) if old != new}
    dropped = {old for old, new in changed.items() if not new}
    spaced = {old for old, new in changed.items() if new == f" {old} "}
    # Between letters, only punctuation is split off.
    words = tokenizer.pre_tokenizer.pre_tokenize_str("aa".join(["|", *every]))
    punctuation = {word for word, _ in words if len(word) == 1}
    listed = dropped | spaced
    return {
        "dropped": character_class([*dropped, *map(chr, SURROGATES)]),
        "changed": {old: new for old, new in changed.items() if old not in listed},
        "alone": character_class(spaced | punctuation),
    }
