"""The files from which the page `explore` gets its numbers. `web/explore/engine` reads them."""
