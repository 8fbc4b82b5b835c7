"""A file's bytes as text."""

import re

# With more single-byte or Korean encodings to choose from, a short GBK comment is taken for one.
ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-be",
    "utf-16-le",
    "utf-32",
    "gb18030",
    "shift_jis",
)


def decode(data: bytes) -> str:
    """The text, with plain newlines."""
    import chardet

    data = data.rstrip(b"\x1a")
    found = chardet.detect(
        data, include_encodings=ENCODINGS, no_match_encoding=None, max_bytes=len(data) + 1
    )
    source = data.decode(found["encoding"] or "cp1252", "replace")
    return re.sub("\r+\n|\r", "\n", source).lstrip("\ufeff").rstrip("\x1a")
