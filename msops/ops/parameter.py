"""The Parameter, and tuples of them."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np

from msops.dtype import int32
from msops.errors import complaint
from msops.ops import checks
from msops.ops.tensor import Tensor

_UNNAMED = "Parameter#"
_MAX_NAME_LENGTH = 1024
_numbers = itertools.count()


class Parameter(Tensor):
    """A Tensor that is part of a network's state. It copies `default_input`; a Python integer becomes int32.

    Graphs read it on every call, so a change through `set_data`, `ops.assign` or its memory is always seen. Without a
    name, it takes that of the first Cell attribute that holds it. The arguments after `requires_grad` concern other
    devices, and change nothing.

    >>> msops.Parameter(Tensor([1.0, 2.0]), name="weight")
    Parameter (name=weight, shape=(2,), dtype=Float32, requires_grad=True)
    """

    is_parameter = True
    #: `initializer(init, shape, dtype)`, which `msops` fills in
    initializer: ClassVar[Callable[..., Tensor]]

    # What MindSpore code reads and sets for lazy initialisation and for several devices
    has_init = is_init = sliced = unique = cache_enable = False  # type: ignore[assignment]
    inited_param = None
    comm_fusion = 0

    def __init__(
        self,
        default_input: Any,
        name: str | None = None,
        requires_grad: bool = True,
        layerwise_parallel: bool = False,
        parallel_optimizer: bool = True,
        storage_format: str = "",
        device: str | None = None,
    ) -> None:
        if isinstance(default_input, bool):
            raise ValueError(complaint("Parameter", "default_input", "a Tensor, an array or a number", "a bool"))
        if device not in (None, "CPU"):
            raise ValueError(complaint("Parameter", "device", "'CPU' or None", repr(device)))
        self.name = name  # type: ignore[assignment]
        self.requires_grad = requires_grad
        self.layerwise_parallel = checks.flag("Parameter", "layerwise_parallel", layerwise_parallel)
        self.parallel_optimizer = checks.flag("Parameter", "parallel_optimizer", parallel_optimizer)
        is_small = type(default_input) is int and -(2**31) <= default_input < 2**31
        super().__init__(default_input, int32 if is_small else None)

    @property
    def name(self) -> str:
        """What a checkpoint knows it by."""
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        if not isinstance(name, str | None) or len(name or "") > _MAX_NAME_LENGTH:
            expected = f"None or a string of at most {_MAX_NAME_LENGTH} characters"
            raise ValueError(complaint("Parameter", "name", expected, checks.describe(name)))
        self._name = (name or "").strip() or f"{_UNNAMED}{next(_numbers)}"

    @property
    def is_named(self) -> bool:
        return not self._name.startswith(_UNNAMED)

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, requires_grad: bool) -> None:
        self._requires_grad = checks.flag("Parameter", "requires_grad", requires_grad)

    def requires_grad_(self, requires_grad: bool = True) -> None:
        self.requires_grad = requires_grad

    def init_data(self, layout: Any = None, set_sliced: bool = False) -> Parameter:  # type: ignore[override]
        """The Parameter itself, since it has its values from the start."""
        return self

    def clone(self, init: Any = "same") -> Parameter:
        """A new Parameter of the same name, shape and dtype, with the same values or those of an initializer."""
        same = not self.size or (isinstance(init, str) and init == "same")
        twin = type(self).__new__(type(self))
        Tensor.__init__(twin, self if same else Parameter.initializer(init, self.shape, self.dtype), self.dtype)
        twin.__dict__ = copy.copy(self.__dict__)
        return twin

    def copy(self) -> Parameter:
        """`clone`, with the same values."""
        return self.clone()

    def set_data(self, data: Any, slice_shape: bool = False) -> Parameter:
        """Take the values and the shape of a Tensor or an array, or one number everywhere. The dtype stays."""
        if np.isscalar(data):
            if isinstance(data, str | bytes) or (isinstance(data, float | np.floating) and self.dtype.kind != "f"):
                raise TypeError(complaint("set_data", "data", f"of the kind of {self.dtype}", checks.describe(data)))
            data = Tensor(data.item() if isinstance(data, np.generic) else data, self.dtype).broadcast_to(self.shape)
        elif not isinstance(data, Tensor):
            data = Tensor(data, self.dtype)
        return self.assign_value(data.astype(self.dtype, copy=False))

    def __repr__(self) -> str:
        return (
            f"Parameter (name={self.name}, shape={self.shape}, dtype={self.dtype}, requires_grad={self.requires_grad})"
        )

    __str__ = __repr__


def require_different_names(owner: str, parameters: Iterable[Parameter]) -> None:
    by_name: dict[str, Parameter] = {}
    for parameter in parameters:
        if by_name.setdefault(parameter.name, parameter) is not parameter:
            raise ValueError(
                f"For '{owner}', a Parameter needs a name of its own, but its name '{parameter.name}' already exists."
            )


class ParameterTuple(tuple[Parameter, ...]):
    """Parameters with different names. As an attribute of a Cell, they are that Cell's Parameters.

    >>> weights = msops.ParameterTuple([msops.Parameter(Tensor([1.0, 2.0]), name="w")])
    >>> [(moment.name, moment.tolist()) for moment in weights.clone("moment")]
    [('moment.w', [1.0, 2.0])]
    """

    __slots__ = ()

    def __new__(cls, iterable: Iterable[Parameter]) -> ParameterTuple:
        parameters = super().__new__(cls, iterable)
        for item in parameters:
            if not isinstance(item, Parameter):
                raise TypeError(complaint("ParameterTuple", "iterable", "of Parameters", checks.describe(item)))
        require_different_names("ParameterTuple", parameters)
        return parameters

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple.__new__, (type(self), tuple(self))  # Cells may have renamed the Parameters since the check

    def clone(self, prefix: str, init: Any = "same") -> ParameterTuple:
        """A clone of each Parameter, named `prefix.name`."""
        if not isinstance(prefix, str) or not prefix.replace(".", "_").replace("_", "a").isalnum():
            raise ValueError(complaint("clone", "prefix", "letters, digits, '_' and '.'", repr(prefix)))
        clones = [parameter.clone(init) for parameter in self]
        for clone in clones:
            clone.name = f"{prefix}.{clone.name}"
        return ParameterTuple(clones)
