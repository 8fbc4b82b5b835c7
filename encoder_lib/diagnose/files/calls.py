"""Writes the call that builds a class, as its reader would type it."""

import re
from typing import Any

from torch import Tensor, nn

from encoder_lib.diagnose.files.configs import (
    CONFIG,
    Settings,
    changed,
    own_config,
    resized,
    settings_read,
)
from encoder_lib.diagnose.files.outline import is_module_class, is_the_readers, visible
from encoder_lib.diagnose.files.parameters import Parameter, parameters_of
from encoder_lib.diagnose.files.roles import FIXED, Sizes, role_of
from encoder_lib.diagnose.files.simple import is_config_class

BLANK = "…"
DEEPEST_PART = 4
HELPERS = {"changed": changed, "Settings": Settings}
# A ready-made part: the parameter's name, then the names of the classes that fit, best first.
PARTS = {
    "norm": (".*norm.*|ln", ["(layer|rms)norm"]),
    "positions": (".*pos.*|pe", ["posit"]),
    "embedding": (".*emb.*", ["^(?!.*pos).*embed"]),
    "attention": (".*(attn|attention).*|mha|att", ["multi.*head|mha", "self.*att", "attention$"]),
    "feed_forward": (".*(feedforward|ffn|mlp).*|ff(layer|block)?", ["feed.*forward|ffn|mlp|^ff"]),
    "block": (
        "(enc|encoder)?(layer|block)s?(list|class|cls|type)?",
        ["enc.*(layer|block)", "^(?!.*(decod|norm|att|feed|embed|resid|sub)).*(layer|block)$"],
    ),
    "encoder": ("encoder|transformer|backbone|bert", ["encoder$", "^bert(model)?$"]),
}
EITHER = "embedding|embed|attn|attention|encoder|mlp|feed_?forward|ffn?"  # a size, or a part
SWITCH = re.compile(r".*(bias|causal|mask(ed|ing)?|first|before|flash|affine|pre_?(norm|ln))")


class Call:
    """`source` has a blank for each value that could not be worked out, and `names` what it uses.

    `assembled` names the kinds of ready-made part that we chose, where no annotation did.
    """

    def __init__(self, maker: Any, sizes: Sizes, module: dict[str, Any]) -> None:
        self.sizes, self.module = sizes, module
        self.names: dict[str, Any] = {}
        self.assembled: set[str] = set()
        self.takes_parts = False
        self._within: list[Any] = []
        self.source = self._call(maker)

    def _call(self, maker: Any) -> str:
        if maker in self._within or len(self._within) > DEEPEST_PART:
            return BLANK
        self._within.append(maker)
        parameters = parameters_of(maker)
        beside = [each.name for each in parameters]
        values = [(each, self._argument(maker, each, beside)) for each in parameters]
        self._within.pop()
        written = [v if each.positional else f"{each.name}={v}" for each, v in values if v]
        return f"{self._name(maker.__name__, maker)}({', '.join(written)})"

    def _name(self, name: str, value: Any) -> str:
        if not is_the_readers(value) and getattr(nn, name, None) is value:
            return f"nn.{name}"
        while self.names.setdefault(name, value) is not value:
            name += "_"
        return name

    def _argument(self, maker: Any, parameter: Parameter, beside: list[str]) -> str | None:
        """None leaves the default."""
        name, kind = parameter.name, parameter.kind
        role = "flag" if kind is bool else role_of(name, beside)
        if not parameter.required:
            if role and self.sizes.replaces(role, parameter.default):
                return repr(self.sizes.value(role))
            return None
        if is_config_class(kind) or (CONFIG.fullmatch(name) and not is_module_class(kind)):
            return self._config(maker, parameter)
        if self._is_a_part(parameter, role) and (part := self._part(parameter)):
            self.takes_parts = True
            return part
        if role == "activation" and kind is not str:
            return self._activation(parameter)
        own = parameter.home.get(name)
        if isinstance(own, int | float | str) and not (role and self.sizes.replaces(role, own)):
            return repr(own)
        return self._setting(name, role)

    def _setting(self, name: str, role: str | None) -> str:
        if role == "flag" or (role is None and SWITCH.fullmatch(name)):
            return repr("bias" in name or self.sizes.flag)
        return repr(self.sizes.value(role)) if role else self._default_elsewhere(name)

    def _default_elsewhere(self, name: str) -> str:
        """The default that another class of the file gives to a parameter of that name."""
        classes = filter(is_the_readers, filter(is_module_class, list(self.module.values())))
        for each in (each for kind in classes for each in parameters_of(kind)):
            if each.name == name and isinstance(each.default, int | float | str | None):
                return repr(each.default)
        return BLANK

    def _activation(self, parameter: Parameter) -> str:
        if parameter.is_called:
            return "nn.ReLU"
        compared = re.search(r"(?i)_?get_|act2|==|\[", parameter.uses)
        return repr(FIXED["activation"]) if compared else "nn.ReLU()"

    def _config(self, maker: Any, parameter: Parameter) -> str:
        read = settings_read(maker, parameter.name)
        found = own_config(maker, parameter, list(read))
        if found is None:
            return self._settings(read)
        name, config = found
        if isinstance(config, type) and parameters_of(config):
            return self._call(config)
        source = self._name(name, config)
        if isinstance(config, type):
            try:
                source, config = f"{source}()", config()
            except Exception:  # building will run into the same error, and report it
                return f"{source}()"
        settings = [f"{key}={value!r}" for key, value in resized(config, self.sizes).items()]
        return f"changed({source}, {', '.join(settings)})" if settings else source

    def _settings(self, read: dict[str, Any]) -> str:
        written = []
        for key, inner in read.items():
            role = role_of(key, read)
            if inner is None and role != "vocabulary":
                written.append(f"{key}=None")
            elif inner and role is None:
                written.append(f"{key}={self._settings(inner)}")
            else:
                written.append(f"{key}={self._setting(key, role)}")
        return f"Settings({', '.join(written)})"

    def _is_a_part(self, parameter: Parameter, role: str | None) -> bool:
        if parameter.kind in (int, float, str, bool, Tensor):
            return False
        if is_module_class(parameter.kind) or role is None:
            return True
        if role == "layers":  # `layers` may be a number or a list, and `layer` a block
            return parameter.is_stored and _kind_of_part(parameter.name) == "block"
        either = re.fullmatch(EITHER, parameter.name) is not None
        return either and not re.search(r"nn\.\w+\(|//", parameter.uses)

    def _part(self, parameter: Parameter) -> str | None:
        part, kind = _kind_of_part(parameter.name), parameter.kind
        if kind in (nn.Module, nn.ModuleList, nn.Sequential) or not is_module_class(kind):
            kind = self._class_for(part, parameter.home) if part else None
            self.assembled.add(part or "")
        if not kind:
            return None
        if parameter.is_called:
            return self._name(kind.__name__, kind)
        if part == "block" and re.search("s$|list", parameter.name):
            layers = f"[{self._call(kind)} for _ in range({FIXED['layers']})]"
            return f"nn.ModuleList({layers})"
        return self._call(kind)

    def _class_for(self, part: str, home: dict[str, Any]) -> Any:
        """The reader's own, or else torch's."""
        values = [*visible(home).values(), *visible(self.module).values()]
        classes = [each for each in values if is_module_class(each) and is_the_readers(each)]
        for pattern in PARTS[part][1]:
            for each in classes:
                if each not in self._within and re.search(pattern, each.__name__.lower()):
                    return each
        return {"norm": nn.LayerNorm, "embedding": nn.Embedding}.get(part)


def _kind_of_part(name: str) -> str | None:
    bare = name.lower().replace("_", "")
    return next((part for part, (names, _) in PARTS.items() if re.fullmatch(names, bare)), None)
