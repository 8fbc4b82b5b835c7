"""Numbers as the book prints them."""

from typing import SupportsFloat


def with_minus(words: str) -> str:
    """Each hyphen as a minus sign."""
    return words.replace("-", "−")


def number(value: SupportsFloat, number_format: str = "g") -> str:
    """`value` with a minus sign, unless it rounds to zero."""
    return with_minus(f"{float(value):z{number_format}}")
