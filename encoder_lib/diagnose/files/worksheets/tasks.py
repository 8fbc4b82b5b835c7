"""What the checker exercises ask for. It is the teacher's side: no worksheet can change it."""

import ast
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

# Functions and classes of torch and of this library that are the whole of a part.
_ATTENTION = ("attention", "attend", "scaled_dot_product", "scaled_dot_product_attention")
READY_MADE = {
    "attention": _ATTENTION,
    "masked_attention": _ATTENTION,
    "multi_head": ("multi_head_attention", "multi_head_attention_forward", "MultiheadAttention"),
    "positional_encoding": ("sinusoidal_encoding", "encode_positions", "positions"),
    "layer_norm": ("layer_norm", "LayerNorm", "normalise"),
    "feed_forward": ("feed_forward", "fused_feed_forward"),
    "encoder_block": ("encoder_block", "Block", "Encoder", "TransformerEncoderLayer"),
}


@dataclass(frozen=True, eq=False)
class Task:
    """One function or class to write. An exercise may have several. `tasks.toml` has the fields."""

    label: str
    number: str
    chapter: str
    part: str
    starter: str
    sizes: Sequence[list[int]] = ()
    in_numpy: bool = False
    loops: int = 0
    tried: Sequence[str] = ()
    examples: Sequence[str] = ()

    @cached_property
    def definition(self) -> ast.FunctionDef | ast.ClassDef:
        [node] = ast.parse(self.starter).body
        assert isinstance(node, ast.FunctionDef | ast.ClassDef)
        return node

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def states_its_result(self) -> bool:
        return isinstance(self.definition, ast.FunctionDef) and bool(self.definition.returns)

    @property
    def title(self) -> str:
        return f"{self.number} {self.name}"

    def is_ready_made(self, imported: str) -> bool:
        """Whether a dotted name is a library's own answer to this task."""
        first, *rest = imported.split(".")
        if imported.startswith("encoder_lib.diagnose.") and rest[1] in ("formulas", "parts"):
            return True
        return first in ("torch", "encoder_lib") and bool({*rest[-1:]} & {*READY_MADE[self.part]})


_table = (files(__package__) / "tasks.toml").read_text(encoding="utf-8")
TASKS = [Task(**fields) for fields in tomllib.loads(_table)["task"]]
