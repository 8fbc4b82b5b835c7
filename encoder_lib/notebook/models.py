"""Lets a chapter go on, and say what it left out, when a trained model cannot be fetched."""

from collections.abc import Callable, Mapping
from typing import ParamSpec, TypeVar

from encoder_lib.messages import text
from encoder_lib.notebook.claims import record
from encoder_lib.notebook.output import inline_html, inline_markdown, publish

Model = TypeVar("Model")
Options = ParamSpec("Options")


def optional(
    load: Callable[Options, Model], *args: Options.args, **kwargs: Options.kwargs
) -> Model | None:
    """`load(*args, **kwargs)`, or None if its model is neither cached nor within reach."""
    from encoder_lib.pretrained import ModelUnavailable  # this loads torch

    try:
        return load(*args, **kwargs)
    except ModelUnavailable:
        return None


def available(model: object, claims: Mapping[str, str] | None = None) -> bool:
    """Whether `optional` found the model. If not, say so, and record `claims` as not run.

    `claims` maps each id to the level that it would have had.
    """
    if model is None:
        words = text("notebook.not-run")
        publish(f'<div class="not-run">{inline_html(words)}</div>', inline_markdown(words), words)
        for id, level in (claims or {}).items():
            record(id, level, "not-run", text("notebook.scope.not-run"))
    return model is not None
