"""Dense layers, dropout, and layers that only rearrange."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from msops import ops
from msops.dtype import float32
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.nn.initializers import HeUniform, Init, Uniform, initializer
from msops.nn.layer import settings
from msops.nn.layer.activation import get_activation
from msops.ops import checks
from msops.ops.arguments import probability
from msops.ops.parameter import Parameter
from msops.ops.primitive import Primitive
from msops.ops.tensor import Tensor

__all__ = ["Dense", "Dropout", "Dropout2d", "Flatten", "Identity", "OneHot", "Upsample"]


class Dense(Cell):
    """`activation(x @ weight.T + bias)` over the last axis. By default both are uniform within `1 / sqrt(in_channels)`.

    >>> nn.Dense(2, 1, weight_init="ones", bias_init=0.5)(Tensor([[1.0, 2.0]])).tolist()
    [[3.5]]
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        weight_init: Init | None = None,
        bias_init: Init | None = None,
        has_bias: bool = True,
        activation: str | Cell | Primitive | None = None,
        dtype: Any = float32,
    ) -> None:
        super().__init__()
        self.in_channels = settings.positive(self, "in_channels", in_channels)
        self.out_channels = settings.positive(self, "out_channels", out_channels)
        self.has_bias = settings.flag(self, "has_bias", has_bias)
        if not isinstance(activation, str | Cell | Primitive | None):
            expected = "a name, a Cell or a Primitive"
            raise TypeError(complaint(type(self).__name__, "activation", expected, checks.describe(activation)))
        weight_init = HeUniform(math.sqrt(5)) if weight_init is None else weight_init
        self.weight = Parameter(initializer(weight_init, (out_channels, in_channels), dtype), name="weight")
        self.bias = None
        if has_bias:
            bias_init = Uniform(1 / math.sqrt(in_channels)) if bias_init is None else bias_init
            self.bias = Parameter(initializer(bias_init, out_channels, dtype), name="bias")
        self.activation: Any = get_activation(activation, "Dense") if isinstance(activation, str) else activation
        self.activation_flag = activation is not None
        # Subclasses in public models compute with these.
        self.matmul, self.bias_add = ops.MatMul(transpose_b=True), ops.BiasAdd()
        self.reshape, self.shape_op = ops.Reshape(), ops.Shape()

    def construct(self, x: Tensor) -> Tensor:
        y = ops.dense(x, self.weight, self.bias if self.has_bias else None)
        if not self.activation_flag:
            return y
        # As in MindSpore, the activation sees a matrix. That matters to one that works along an axis.
        rows: Tensor = self.activation(y if y.ndim == 2 else y.reshape(-1, y.shape[-1]))
        return rows if y.ndim == 2 else rows.reshape(*y.shape[:-1], rows.shape[-1])

    def extend_repr(self) -> str:
        text = f"input_channels={self.in_channels}, output_channels={self.out_channels}"
        text += ", has_bias=True" if self.has_bias else ""
        return text + (f", activation={self.activation}" if self.activation_flag else "")


class Dropout(Cell):
    """`ops.dropout` while training. `p` is the probability of dropping; without it, `keep_prob` is that of keeping.

    >>> nn.Dropout(p=0.5)(Tensor([1.0, 2.0])).tolist()
    [1.0, 2.0]
    """

    def __init__(self, keep_prob: float = 0.5, p: float | None = None, dtype: Any = float32) -> None:
        super().__init__()
        if p is not None and probability("Dropout", "p", p) == 1:
            raise ValueError(complaint("Dropout", "p", "in [0, 1)", p))
        self.dropout = ops.Dropout(keep_prob if p is None else 1 - p)
        self.keep_prob, self.p = keep_prob, p

    def construct(self, x: Tensor) -> Tensor:
        if not self.training or self.keep_prob == 1 or self.p == 0:
            return x
        return ops.dropout(x, 1 - self.dropout.keep_prob)

    def extend_repr(self) -> str:
        return f"keep_prob={self.keep_prob}" if self.p is None else f"p={self.p}"


class Dropout2d(Cell):
    """`ops.dropout2d` while training."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.keep_prob = 1 - probability("Dropout2d", "p", p)

    def construct(self, x: Tensor) -> Tensor:
        return ops.dropout2d(x, 1 - self.keep_prob, self.training and self.keep_prob != 1)

    def extend_repr(self) -> str:
        return f"p={1 - self.keep_prob:g}"


class Identity(Cell):
    """Returns its input. It ignores the arguments that make it, so that it can stand in for any layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def construct(self, input: Any) -> Any:
        return input


class Flatten(Cell):
    """Merges the axes from `start_dim` to `end_dim`."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def construct(self, x: Tensor) -> Tensor:
        return ops.flatten(x, start_dim=self.start_dim, end_dim=self.end_dim)


class OneHot(Cell):
    """See `ops.one_hot`."""

    def __init__(
        self, axis: int = -1, depth: int = 1, on_value: float = 1.0, off_value: float = 0.0, dtype: Any = float32
    ) -> None:
        super().__init__()
        self.onehot = ops.OneHot(axis)
        self.depth, self.on_value, self.off_value, self.dtype = depth, on_value, off_value, dtype

    def construct(self, indices: Tensor) -> Tensor:
        on, off = ops.cast(self.on_value, self.dtype), ops.cast(self.off_value, self.dtype)
        return self.onehot(indices, self.depth, on, off)


class Upsample(Cell):
    """See `ops.interpolate`."""

    def __init__(
        self,
        size: int | Sequence[int] | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.size, self.scale_factor, self.mode = size, scale_factor, mode
        self.align_corners, self.recompute_scale_factor = align_corners, recompute_scale_factor

    def construct(self, x: Tensor) -> Tensor:
        return ops.interpolate(
            x, self.size, self.scale_factor, self.mode, self.align_corners, self.recompute_scale_factor
        )
