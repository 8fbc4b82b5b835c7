"""A rule for each torch operation that can be followed at every size."""

from encoder_lib.proof.code.symbolic.operations import (
    arithmetic,
    creation,
    layers,
    logic,
    products,
    reductions,
    shapes,
    slices,
)
from encoder_lib.proof.code.symbolic.table import OPERATIONS

__all__ = [
    "OPERATIONS",
    "arithmetic",
    "creation",
    "layers",
    "logic",
    "products",
    "reductions",
    "shapes",
    "slices",
]
