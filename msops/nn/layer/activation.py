"""Activations as Cells. Those that hold a Primitive keep it under MindSpore's name, which models use to reach it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from msops import ops
from msops.dtype import float32
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.nn.layer import settings
from msops.ops import checks
from msops.ops.arguments import as_tensor
from msops.ops.parameter import Parameter
from msops.ops.tensor import Tensor

__all__ = [
    "CELU", "ELU", "GELU", "GLU", "FastGelu", "HShrink", "HSigmoid", "HSwish", "Hardtanh", "LeakyReLU", "LogSigmoid",
    "LogSoftmax", "Mish", "PReLU", "ReLU", "ReLU6", "SeLU", "SiLU", "Sigmoid", "SoftShrink", "Softmax", "Softmin",
    "Softsign", "Tanh", "get_activation",
]  # fmt: skip


class ReLU(Cell):
    """See `ops.ReLU`."""

    def __init__(self) -> None:
        super().__init__()
        self.relu = ops.ReLU()

    def construct(self, input: Tensor) -> Tensor:
        return self.relu(input)


class ReLU6(Cell):
    """See `ops.ReLU6`."""

    def __init__(self) -> None:
        super().__init__()
        self.relu6 = ops.ReLU6()

    def construct(self, x: Tensor) -> Tensor:
        return self.relu6(x)


class Sigmoid(Cell):
    """See `ops.Sigmoid`."""

    def __init__(self) -> None:
        super().__init__()
        self.sigmoid = ops.Sigmoid()

    def construct(self, x: Tensor) -> Tensor:
        return self.sigmoid(x)


class Tanh(Cell):
    """See `ops.Tanh`."""

    def __init__(self) -> None:
        super().__init__()
        self.tanh = ops.Tanh()

    def construct(self, x: Tensor) -> Tensor:
        return self.tanh(x)


class FastGelu(Cell):
    """See `ops.FastGeLU`."""

    def __init__(self) -> None:
        super().__init__()
        self.fast_gelu = ops.FastGeLU()

    def construct(self, x: Tensor) -> Tensor:
        return self.fast_gelu(x)


class HSwish(Cell):
    """See `ops.HSwish`."""

    def __init__(self) -> None:
        super().__init__()
        self.hswish = ops.HSwish()

    def construct(self, input: Tensor) -> Tensor:
        return self.hswish(input)


class HSigmoid(Cell):
    """See `ops.HSigmoid`."""

    def __init__(self) -> None:
        super().__init__()
        self.hsigmoid = ops.HSigmoid()

    def construct(self, input: Tensor) -> Tensor:
        return self.hsigmoid(input)


class Mish(Cell):
    """See `ops.Mish`."""

    def __init__(self) -> None:
        super().__init__()
        self.mish = ops.Mish()

    def construct(self, input_x: Tensor) -> Tensor:
        return self.mish(input_x)


class SeLU(Cell):
    """See `ops.SeLU`."""

    def __init__(self) -> None:
        super().__init__()
        self.selu = ops.SeLU()

    def construct(self, input_x: Tensor) -> Tensor:
        return self.selu(input_x)


class Softsign(Cell):
    """See `ops.Softsign`."""

    def __init__(self) -> None:
        super().__init__()
        self.softsign = ops.Softsign()

    def construct(self, x: Tensor) -> Tensor:
        return self.softsign(x)


class ELU(Cell):
    """See `ops.Elu`."""

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.elu = ops.Elu(alpha)

    def construct(self, x: Tensor) -> Tensor:
        return self.elu(x)


class CELU(Cell):
    """See `ops.CeLU`."""

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.celu = ops.CeLU(alpha)

    def construct(self, x: Tensor) -> Tensor:
        return self.celu(x)


class SoftShrink(Cell):
    """See `ops.SoftShrink`."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.softshrink = ops.SoftShrink(lambd)

    def construct(self, input: Tensor) -> Tensor:
        return self.softshrink(input)


class HShrink(Cell):
    """See `ops.HShrink`."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.hshrink = ops.HShrink(lambd)

    def construct(self, input: Tensor) -> Tensor:
        return self.hshrink(input)


class Softmax(Cell):
    """See `ops.Softmax`."""

    def __init__(self, axis: int | tuple[int, ...] = -1) -> None:
        super().__init__()
        self.softmax = ops.Softmax(axis)

    def construct(self, input: Tensor) -> Tensor:
        return self.softmax(input)


class LogSoftmax(Cell):
    """See `ops.LogSoftmax`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.log_softmax = ops.LogSoftmax(axis)

    def construct(self, x: Tensor) -> Tensor:
        return self.log_softmax(x)


class Softmin(Cell):
    """The softmax of `-x`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = axis

    def construct(self, x: Tensor) -> Tensor:
        return ops.softmax(-x, self.axis)


class SiLU(Cell):
    """See `ops.silu`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.silu(x)


class LogSigmoid(Cell):
    """See `ops.logsigmoid`."""

    def construct(self, input_x: Tensor) -> Tensor:
        return ops.logsigmoid(input_x)


class LeakyReLU(Cell):
    """`x` where it is positive, and else `alpha * x`."""

    def __init__(self, alpha: float = 0.2) -> None:
        super().__init__()
        self.alpha = alpha

    def construct(self, x: Tensor) -> Tensor:
        return ops.leaky_relu(x, self.alpha)


class Hardtanh(Cell):
    """`x`, held between two bounds."""

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0) -> None:
        super().__init__()
        if min_val >= max_val:
            raise ValueError(complaint("Hardtanh", "min_val", f"less than 'max_val', which is {max_val}", min_val))
        self.min_val, self.max_val = min_val, max_val

    def construct(self, x: Tensor) -> Tensor:
        return ops.hardtanh(x, self.min_val, self.max_val)


class GELU(Cell):
    """See `ops.gelu`. As in MindSpore, the layer uses the approximation with tanh by default."""

    def __init__(self, approximate: bool = True) -> None:
        super().__init__()
        self.approximate = "tanh" if settings.flag(self, "approximate", approximate) else "none"

    def construct(self, x: Tensor) -> Tensor:
        return ops.gelu(x, self.approximate)


class GLU(Cell):
    """The first half of an axis, times the sigmoid of the second."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.dim = axis
        self.split = ops.Split(axis, 2)

    def construct(self, x: Tensor) -> Tensor:
        values, gates = self.split(x)
        return values * ops.sigmoid(gates)


class PReLU(Cell):
    """A leaky ReLU that learns its slopes `w`: one for all, or one for each channel along axis 1."""

    def __init__(self, channel: int = 1, w: Tensor | Sequence[float] | float = 0.25) -> None:
        super().__init__()
        channel = settings.positive(self, "channel", channel)
        if isinstance(w, float | np.floating | list):
            w = Tensor(w if isinstance(w, list) else [w] * channel, float32)
        if not isinstance(w, Tensor):
            raise TypeError(complaint("PReLU", "w", "a float, a list or a Tensor", checks.describe(w)))
        if w.shape != (channel,) or w.dtype.kind != "f":
            raise ValueError(complaint("PReLU", "w", f"{channel} floats", checks.describe(w)))
        self.w = Parameter(w, name="a")
        self.prelu = ops.PReLU()

    def construct(self, x: Tensor) -> Tensor:
        return self.prelu(x, self.w.astype(as_tensor("PReLU", "x", x).dtype, copy=False))


_BY_NAME: dict[str, type[Cell]] = {"fast_gelu": FastGelu} | {
    kind.__name__.lower(): kind
    for kind in (
        ELU, GELU, HShrink, HSigmoid, HSwish, Hardtanh, LeakyReLU, LogSigmoid, LogSoftmax, Mish, PReLU, ReLU, ReLU6,
        SiLU, Sigmoid, SoftShrink, Softmax, Softmin, Softsign, Tanh,
    )
}  # fmt: skip


def get_activation(name: str | None, prim_name: str | None = None) -> Cell | None:
    """A new activation layer by its name in lower case, or None for None. `prim_name` is the caller, for messages.

    >>> nn.get_activation("relu")(Tensor([-1.0, 2.0])).tolist()
    [0.0, 2.0]
    """
    if name is None:
        return None
    if name not in _BY_NAME:
        raise KeyError(complaint(prim_name or "get_activation", "name", f"one of {sorted(_BY_NAME)}", repr(name)))
    return _BY_NAME[name]()
