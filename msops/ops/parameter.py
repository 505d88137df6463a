"""The Parameter."""

from __future__ import annotations

from typing import Any

import numpy as np

from msops.errors import complaint
from msops.ops.state_ops import assign
from msops.ops.tensor import Tensor


class Parameter(Tensor):
    """A Tensor that is part of a network's state. It copies `default_input`.

    Graphs read it on every call, so a change through `set_data`, `ops.assign` or its memory is always seen.

    >>> msops.Parameter(Tensor([1.0, 2.0]), name="weight")
    Parameter (name=weight, shape=(2,), dtype=Float32, requires_grad=True)
    """

    is_parameter = True
    UNNAMED = "Parameter"

    def __init__(self, default_input: Any, name: str | None = None, requires_grad: bool = True) -> None:
        if not isinstance(name, str | None):
            raise TypeError(complaint("Parameter", "name", "a string or None", repr(name)))
        if not isinstance(requires_grad, bool):
            raise TypeError(complaint("Parameter", "requires_grad", "a bool", repr(requires_grad)))
        super().__init__(default_input)
        self.name = name or self.UNNAMED
        self.requires_grad = requires_grad

    @property
    def data(self) -> Parameter:
        return self

    def value(self) -> Tensor:
        """A copy of the contents."""
        return self.copy()

    def set_data(self, data: Any) -> Parameter:
        """Replace the contents with a Tensor or array of the same shape, or with one number everywhere."""
        value = (
            data
            if isinstance(data, Tensor)
            else Tensor(data.item() if isinstance(data, np.generic) else data, self.dtype)
        )
        assign(self, value.broadcast_to(self.shape) if np.isscalar(data) else value)
        return self

    def __repr__(self) -> str:
        return (
            f"Parameter (name={self.name}, shape={self.shape}, dtype={self.dtype}, requires_grad={self.requires_grad})"
        )

    __str__ = __repr__
