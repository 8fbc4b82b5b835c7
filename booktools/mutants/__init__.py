"""Plant bugs in encoder_lib/model, one at a time, and see which of the book's claims catches each.

Only a claim counts: its check fails, its proof is refused, or its evidence raises. An assert in
the prose, an exercise or a unit test does not. A bug that survives must be in equivalent.toml.
"""
