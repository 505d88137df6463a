"""An operator that calls Python on NumPy arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from msops.errors import complaint
from msops.ops import checks
from msops.ops.bprop import with_bprop
from msops.ops.primitive import Primitive
from msops.ops.tensor import Tensor


class Custom(Primitive):
    """Calls `func` on read-only NumPy arrays, and gives copies of what it returns as Tensors. It splits a graph.

    `out_shape` and `out_dtype` are values, or functions of the inputs' shapes and dtypes; for several results, tuples.
    `bprop(*inputs, out, dout)` gives the inputs' gradients. `func_type` must be "pyfunc".

    >>> halve = ops.Custom(lambda x: x / 2, (1,), msops.float32, bprop=lambda x, out, dout: dout / 2)
    >>> [x.tolist() for x in msops.value_and_grad(halve)(Tensor([3.0]))]
    [[1.5], [0.5]]
    """

    def __init__(
        self,
        func: Callable[..., Any],
        out_shape: Any = None,
        out_dtype: Any = None,
        func_type: str = "pyfunc",
        bprop: Callable[..., Any] | None = None,
        reg_info: Any = None,
    ) -> None:
        if func_type != "pyfunc":
            raise ValueError(complaint("Custom", "func_type", "'pyfunc' (or use ops.kernel_op)", repr(func_type)))
        if not callable(func):
            raise TypeError(complaint("Custom", "func", "a function", checks.describe(func)))
        self.func, self.out_shape, self.out_dtype, self.bprop = func, out_shape, out_dtype, bprop

    def __call__(self, *inputs: Any) -> Any:
        return with_bprop("Custom", self._run, self.bprop, inputs)

    def _run(self, *inputs: Any) -> Any:
        tensors = [x if isinstance(x, Tensor) else Tensor(x) for x in inputs]
        returned = self.func(*[np.broadcast_to(x.asnumpy(), x.shape) for x in tensors])
        if returned is None:
            return None
        shapes = self.out_shape(*[list(x.shape) for x in tensors]) if callable(self.out_shape) else self.out_shape
        dtypes = self.out_dtype(*[x.dtype for x in tensors]) if callable(self.out_dtype) else self.out_dtype
        if not isinstance(returned, tuple):
            return _result(returned, shapes, dtypes)
        unstated = [None] * len(returned)
        if len(shapes or unstated) != len(returned) or len(dtypes or unstated) != len(returned):
            raise ValueError(complaint("Custom", "func", "one with a result for each shape and dtype", len(returned)))
        return tuple(map(_result, returned, shapes or unstated, dtypes or unstated))


def _result(value: Any, shape: Any, dtype: Any) -> Tensor:
    result = Tensor(value, dtype)
    if shape is None or min(shape, default=0) < 0 or tuple(shape) == result.shape:
        return result
    if np.prod(shape) != result.size:
        raise ValueError(complaint("Custom", "func", f"one whose result has the shape {tuple(shape)}", result.shape))
    return result.reshape(shape)
