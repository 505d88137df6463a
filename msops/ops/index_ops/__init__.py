"""Operators that read or write by index. `patterns` says which elements they mean, and `base` moves those."""

from msops.ops.index_ops.fills import IndexFill, index_fill, index_fill_
from msops.ops.index_ops.gathers import GatherD, gather, gather_d, gather_elements
from msops.ops.index_ops.scatters import scatter, tensor_scatter_elements

__all__ = [
    "GatherD", "IndexFill", "gather", "gather_d", "gather_elements", "index_fill", "index_fill_", "scatter",
    "tensor_scatter_elements",
]  # fmt: skip
