"""The methods that read and write by index."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msops.ops import index_ops, slicing
from msops.ops.recording import Operand

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class IndexMethods(Operand):
    __slots__ = ()

    __getitem__ = slicing.get_item
    __setitem__ = slicing.set_item
    gather_elements = index_ops.gather_elements
    index_fill = index_ops.index_fill
    index_fill_ = index_ops.index_fill_

    def __iter__(self: Any) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))
