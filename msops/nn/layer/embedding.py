"""Looking up vectors by number."""

from __future__ import annotations

from typing import Any

from msops import ops
from msops.dtype import float32, pytype_to_dtype
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.nn.initializers import Init, initializer
from msops.nn.layer import settings
from msops.ops import checks
from msops.ops.arguments import as_tensor
from msops.ops.parameter import Parameter
from msops.ops.tensor import Tensor

__all__ = ["Embedding"]


class Embedding(Cell):
    """The rows of `embedding_table` for a tensor of ids. With `use_one_hot`, an id out of range gives zeros.

    As in MindSpore, a new table is float32 whatever `dtype` is, and the row `padding_idx` starts as zeros but learns.

    >>> nn.Embedding(3, 2, embedding_table="ones", padding_idx=0)(Tensor([0, 2])).tolist()
    [[0.0, 0.0], [1.0, 1.0]]
    """

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int,
        use_one_hot: bool = False,
        embedding_table: Init = "normal",
        dtype: Any = float32,
        padding_idx: int | None = None,
    ) -> None:
        super().__init__()
        self.vocab_size = settings.positive(self, "vocab_size", vocab_size)
        self.embedding_size = settings.positive(self, "embedding_size", embedding_size)
        self.use_one_hot = settings.flag(self, "use_one_hot", use_one_hot)
        self.dtype, self.padding_idx = pytype_to_dtype(dtype), padding_idx
        if padding_idx is not None and not 0 <= checks.integer("Embedding", "padding_idx", padding_idx) < vocab_size:
            raise ValueError(complaint("Embedding", "padding_idx", f"in [0, {vocab_size})", padding_idx))
        self.embedding_table = Parameter(initializer(embedding_table, (vocab_size, embedding_size)), "embedding_table")
        if padding_idx is not None:
            self.embedding_table.asnumpy()[padding_idx] = 0
        self.gather = ops.Gather()
        # Subclasses in public models compute with these.
        self.get_shp, self.expand, self.shp_flat = ops.Shape(), ops.ExpandDims(), (-1,)
        self.reshape = self.reshape_flat = ops.Reshape()

    def construct(self, ids: Tensor) -> Tensor:
        if not self.use_one_hot:
            return self.gather(self.embedding_table, ids, 0)
        nearest = as_tensor("Embedding", "ids", ids).clamp(0, self.vocab_size - 1)
        return ops.where(ops.expand_dims(nearest == ids, -1), self.gather(self.embedding_table, nearest, 0), 0)

    def extend_repr(self) -> str:
        return (
            f"vocab_size={self.vocab_size}, embedding_size={self.embedding_size}, use_one_hot={self.use_one_hot}, "
            f"embedding_table={self.embedding_table}, dtype={self.dtype}, padding_idx={self.padding_idx}"
        )
