"""Which panel follows which still figure, and the panel's HTML."""

from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined

from encoder_lib.messages import catalogue


@dataclass(frozen=True)
class Panel:
    page: str
    still: str  # the name of the figure that it follows
    kind: str  # the name of its template, of its script and of its function in `data`
    settings: dict = field(default_factory=dict)  # for the template and the data


ANIMAL = "The animal didn't cross the street because it was too"
# A sentence, the token that looks at first, and the token to look for.
TIRED = (f"{ANIMAL} tired", "it", "animal")
WIDE = (f"{ANIMAL} wide", "it", "street")
WITH_FULL_STOP = (f"{ANIMAL} tired.", "it", "tired")
MAKING = (  # from the appendix of "Attention Is All You Need"
    "It is in this spirit that a majority of American governments have passed new laws since 2009 "
    "making the registration or voting process more difficult.",
    "making",
    "difficult",
)

PANELS = {
    panel.page: panel
    for panel in (
        Panel(
            "attention-idea",
            "fig-it-heads-wide",
            "attention",
            {"sentences": [TIRED, WIDE, MAKING], "layer": 3, "head": 1},
        ),
        Panel(
            "multi-head",
            "fig-two-questions",
            "attention",
            {"sentences": [WITH_FULL_STOP, MAKING], "layer": 5, "head": 9},
        ),
        Panel(
            "scaling",
            "fig-softmax-weights",
            "softmax",
            {"widths": [2**power for power in range(11)], "keys": 8},
        ),
        Panel("shift-is-rotation", "fig-clock-hands", "clocks", {"d_model": 32, "hands": 4}),
        Panel(
            "detr",
            "fig-detr-attention",
            "photo",
            # `shares` are the marks of the colour scale, in multiples of an even share.
            {"rows": 25, "columns": 38, "layers": 6, "heads": 8, "shares": [0.5, 1, 2, 4, 8, 16]},
        ),
    )
}

TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


def render(panel: Panel, language: str, version: str) -> str:
    """The panel, hidden until its script runs."""
    from encoder_lib.figures import style  # imports matplotlib

    words = {
        key.removeprefix(prefix): message[language]
        for prefix in ("playground.all.", f"playground.{panel.kind}.")
        for key, message in catalogue().items()
        if key.startswith(prefix)
    }
    if panel.kind == "photo":  # its boxes have the labels of the chapter's still
        labels = (key for key in catalogue() if key.startswith("detr.label."))
        words |= {key.removeprefix("detr."): catalogue()[key][language] for key in labels}
    return TEMPLATES.get_template(f"{panel.kind}.html").render(
        panel.settings, panel=panel, words=words, style=style, version=version
    )
