"""Further inputs, for a function that is right on the usual ones: odd values, then large sizes.

Sound code may keep float32 inside, add 1e-6 to a softmax's sum, or fill with −20. So every row's
top score is near 0 or above it, and the score of a padded key stays near 0.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from encoder_lib.diagnose.probes import Probe, Sublayer, sized

ATTENDING = ("attention", "masked_attention", "multi_head")

# Each lies just past round numbers at which code is cut off. The cheaper come first.
SIZES: list[dict[str, int]] = [
    {"tokens": 21, "width": 4},
    {"heads": 17, "width": 34, "tokens": 3},
    {"d_ff": 3},
    {"tokens": 70, "width": 4},
    {"batch": 130, "tokens": 3, "width": 4},
    {"width": 1030, "tokens": 3},
    {"heads": 130, "width": 260, "tokens": 3},
    {"d_ff": 4100, "tokens": 3, "width": 4},
    {"tokens": 1030, "width": 4},
]
ONLY_FOR = {"heads": "multi_head", "d_ff": "feed_forward"}
LONGEST_TABLE = 4200  # under the 5,000 rows that a stored table usually has


def harder_probes(part: str) -> Iterator[Probe]:
    if part != "positional_encoding":
        yield from _odd_values(part)
    if part == "multi_head":
        yield replace(sized(part, heads=1), optional=True, trait="size")
    for sizes in SIZES:
        if all(has_size(part, name) for name in sizes):
            yield sized(part, **sizes).but("size")
    if part == "positional_encoding":
        yield sized(part, tokens=LONGEST_TABLE, width=4).but("size")


def has_size(part: str, name: str) -> bool:
    return ONLY_FOR.get(name, part) == part and (part, name) != ("positional_encoding", "batch")


def _odd_values(part: str) -> Iterator[Probe]:
    plain = sized(part, decimals=1)
    given = plain.arguments
    tokens = {name: given[name].copy() for name in ("q", "k", "x") if name in given}
    for rows in tokens.values():
        rows[0, 1], rows[1, 2] = 0, rows[1, 0]
    if "k" in tokens:  # a score of 0 with no row of zeros, in padded and real keys alike
        tokens["q"][1, 1, 3:] = tokens["k"][1, 1, :3] = 0
    yield plain.but("zeros", **tokens)
    if part in ATTENDING:
        yield with_scores(part, (12, 10, -12))
        yield with_scores(part, (1, -30, -30))
    if part == "masked_attention":
        gaps = np.array([[c == "#" for c in row] for row in (".#.#.", "#.##.")])
        yield plain.but("gaps", padding=gaps)
    if part == "layer_norm":
        yield plain.but("signs", weight=np.array([-1.5, 0, 2, -0.1, 300, 1]))
        outlier = sized(part, tokens=3, width=200)  # its normalised value is nearly √200
        outlier.arguments["x"][0, 0, 0] = 1000
        yield outlier.but("large-values", bias=outlier.arguments["bias"] * 10)
    if part == "encoder_block":
        plain = plain.but(attend=Sublayer(lambda x: np.roll(x, 1, -2), "x.roll(1, -2)"))
    # A GELU written with math.exp overflows below −400, so a network's input stays smaller.
    factor = 100 if part == "feed_forward" else 1000
    large = next(name for name in ("v", "w_v", "x") if name in given)
    yield plain.but("large-values", **{large: given[large] * factor})


def with_scores(part: str, levels: tuple[float, float, float]) -> Probe:
    """Three real keys whose scores lie near `levels`, for every query and in every head."""
    probe = sized(part, width=8, decimals=1).but("large-scores")
    given = probe.arguments
    if part != "multi_head":
        given["q"][..., 0], given["k"][..., 0] = 4, 0
        given["k"][:, :3, 0] = np.round(np.array(levels) * 8**0.5 / 4, 1)
        return probe
    # A token's first feature makes each head's first query entry, and its second the key's.
    given["x"][..., :2] = 1, 0
    given["x"][:, :3, 1] = levels
    for name in ("w_q", "w_k", "w_v"):
        given[name][1] = 0
    given["w_q"][:, ::4] = given["w_k"][:, ::4] = 0
    given["w_q"][0, ::4], given["w_k"][1, ::4] = 2, 1
    return probe
