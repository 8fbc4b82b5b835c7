"""The map of the encoder under each chapter's title, with that chapter's parts lit."""

from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx

from encoder_lib.figures import style

#: Each part's page and colour. Its name is `map_<part>` in words.toml.
PARTS = {
    "tokens": ("embeddings", style.TOKEN),
    "embeddings": ("embeddings", style.TOKEN),
    "positions": ("positional-encoding", style.POSITION),
    "block": ("encoder-stack", style.TOKEN),
    "attention": ("attention-idea", style.MIXED),
    "qkv": ("attention-steps", style.MIXED),
    "scale": ("scaling", style.MIXED),
    "softmax": ("attention-matrix", style.MIXED),
    "heads": ("multi-head", style.MIXED),
    "add": ("residual", style.TOKEN),
    "norm": ("layer-norm", style.NORM),
    "feed_forward": ("feed-forward", style.FEED_FORWARD),
    "output": ("using", style.TOKEN),
    "decoder": ("decoder", style.NORM),
}
BLOCK = "block attention qkv scale softmax heads add norm feed_forward"
#: A chapter lights the parts that lead to it, and these.
ALSO_LIT = {
    "tour": f"tokens embeddings positions {BLOCK} output",
    "attention-steps": "scale softmax",
    "attention-matrix": "qkv scale",
    "shift-is-rotation": "positions",
    "whole-encoder": f"{BLOCK} output",
    "detr": "tokens embeddings positions qkv",
    "ablations": "positions scale add",
    "check-your-own": f"positions {BLOCK}",
    "using": "tokens",
    "since-2017": "positions softmax norm feed_forward",
}


def lit_by(page: str) -> set[str]:
    own = {part for part, (target, _) in PARTS.items() if target == page}
    return own | set(ALSO_LIT.get(page, "").split())


def draw(app: Sphinx, lit: set[str], *, steps: bool = False) -> str:
    """With `steps`, a part names a step of the explorer, and leads to no chapter."""
    said = app.config.html_context["words"]
    values = {"parts": PARTS, "lit": lit, "words": said, "steps": steps}
    return app.builder.templates.render("encoder-map.html", values)


def add_map(
    app: Sphinx, pagename: str, template: str, context: dict, doctree: nodes.document | None
) -> None:
    if lit := lit_by(Path(pagename).name):
        context["body"] = context["body"].replace("</h1>", f"</h1>\n{draw(app, lit)}", 1)


def setup(app: Sphinx) -> None:
    app.add_css_file("map.css")
    # Late, so that neither the search nor the notebooks to download see it.
    app.connect("html-page-context", add_map, priority=900)
