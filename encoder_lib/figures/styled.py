"""A figure that carries its own settings, so that the reader's `rcParams` need not change.

Matplotlib reads `rcParams` whenever it makes an artist, and it makes ticks as late as on saving.
So the settings are in force during each call of a method of the figure or of its axes.
"""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Kind = TypeVar("Kind", bound=type)

_in_force: ContextVar[object] = ContextVar("in_force", default=None)


def _under_settings(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: "StyledFigure | StyledAxes", /, *args: Any, **kwargs: Any) -> Any:
        if _in_force.get() is self.settings:  # one call makes thousands
            return method(self, *args, **kwargs)
        before = {key: rcParams[key] for key in self.settings}  # `rc_context` would copy them all
        outer = _in_force.set(self.settings)
        try:
            rcParams.update(self.settings)
            return method(self, *args, **kwargs)
        finally:
            rcParams.update(before)
            _in_force.reset(outer)

    return call


def _styled(kind: Kind) -> Kind:
    for name, member in inspect.getmembers_static(kind, inspect.isfunction):
        # Axes that override get_data_ratio are refused a box aspect.
        if not name.startswith("_") and name != "get_data_ratio":
            setattr(kind, name, _under_settings(member))
    return kind


def _with_styled_axes(options: dict[str, Any]) -> dict[str, Any]:
    """Unless they ask for another kind of axes."""
    chosen = any(map(options.get, ("projection", "polar", "axes_class")))
    return options if chosen else options | {"axes_class": StyledAxes}


@_styled
class StyledAxes(Axes):
    def __init__(self, figure: "StyledFigure", *args: Any, **options: Any) -> None:
        self.settings = figure.settings
        super().__init__(figure, *args, **options)

    def inset_axes(self, *args: Any, **options: Any) -> Any:
        return super().inset_axes(*args, **_with_styled_axes(options))


@_styled
class StyledFigure(Figure):
    def __init__(self, settings: dict[Any, Any], **options: Any) -> None:
        self.settings = settings
        super().__init__(**options)

    def add_subplot(self, *args: Any, **options: Any) -> Any:
        return super().add_subplot(*args, **_with_styled_axes(options))

    def add_axes(self, *args: Any, **options: Any) -> Any:
        return super().add_axes(*args, **_with_styled_axes(options))
