"""Live cells: the derivations that a reader can edit and run in the page."""
