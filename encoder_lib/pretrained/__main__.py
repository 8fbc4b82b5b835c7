"""`python -m encoder_lib.pretrained` downloads the book's two models, unless they are cached."""

import sys

from encoder_lib.extras import MissingExtra
from encoder_lib.pretrained import hub, pins


def main() -> int:
    """Exit status 0 if both models are here now, and 1 if not."""
    status = 0
    for name, files in pins.DIGESTS.items():
        try:
            hub.fetch(name, *files)
        except (hub.ModelUnavailable, MissingExtra, ValueError) as error:
            print(error, file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    raise SystemExit(main())
