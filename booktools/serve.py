"""Serve the built site to this machine alone. From file://, a browser runs no live cell or model."""

import argparse
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from booktools.editions import SITE


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m booktools.serve", description=__doc__)
    # A browser keeps edits and downloads for each port apart, so the port stays the same.
    parser.add_argument("--port", type=int, default=8000, help="default: 8000")
    port = parser.parse_args().port
    if not (SITE / "index.html").is_file():
        parser.error("the book is not built; run make book")
    handler = partial(SimpleHTTPRequestHandler, directory=SITE)
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), handler)
    except (OSError, OverflowError) as error:
        parser.error(f"port {port} cannot be used ({error}); try make serve PORT=8001")
    with server, suppress(KeyboardInterrupt):
        host, port = server.socket.getsockname()
        print(f"The book is at http://{host}:{port}/ (Ctrl-C stops)", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
