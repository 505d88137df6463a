"""The Tensor. Its methods are the operators' own functions."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np

from msops import dtype as dtypes
from msops.context import set_device
from msops.dtype import Type, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import Array, Shape, TensorType
from msops.ops import arguments, checks, conversion, exchange, math_ops, printing
from msops.ops.methods.elementwise import ElementwiseMethods
from msops.ops.methods.indexing import IndexMethods
from msops.ops.methods.products import ProductMethods
from msops.ops.methods.reductions import ReductionMethods
from msops.ops.methods.shapes import ShapeMethods
from msops.ops.native import use_native_recorder
from msops.ops.recording import Operand, array_of, flush, this_thread, wrap
from msops.ops.state_ops import assign


class Tensor(ElementwiseMethods, IndexMethods, ProductMethods, ReductionMethods, ShapeMethods):
    """An n-dimensional array. `Tensor(data)` copies an array, a Tensor, a scalar or nested lists.

    Arrays keep their dtype. Python's integers become int64 and its floats float32, unless `dtype` is given.
    Without data, `init` fills an array of `shape`; and a `shape` with None in it makes a placeholder for `set_inputs`.

    >>> Tensor([[1, 2], [3, 4]], msops.int8)
    Tensor(shape=[2, 2], dtype=Int8, value=
    [[1, 2],
     [3, 4]])
    """

    __slots__ = ("__dict__", "_names")
    __array_priority__ = 100  # so that `numpy_scalar | tensor` comes to us
    is_parameter = False
    device = "CPU"
    has_init = False

    def __new__(cls, input_data: Any = None, dtype: Any = None, *args: Any, **kwargs: Any) -> Self:
        if cls is Tensor and isinstance(input_data, Tensor):  # an operator, so that it splits no graph
            return math_ops.cast(input_data, input_data.dtype if dtype is None else dtype)  # type: ignore[return-value]
        return object.__new__(cls)

    def __init__(
        self,
        input_data: Any = None,
        dtype: Any = None,
        shape: Sequence[builtins.int | None] | None = None,
        init: Callable[[Array], Any] | None = None,
        const_arg: builtins.bool = False,
        device: str | None = None,
    ) -> None:
        if type(self) is Tensor and isinstance(input_data, Tensor):
            return
        dtype = None if dtype is None else pytype_to_dtype(dtype)
        if device is not None:
            _require_cpu(device)
        if input_data is None and dtype is not None:
            sizes = (-2,) if shape is None else tuple([-1 if size is None else operator.index(size) for size in shape])
            if init is None and min(sizes, default=0) < 0:
                self.__class__ = Placeholder
                vars(self).update(sizes=sizes, element=dtype)
                return
            input_data = np.zeros(sizes, dtype.numpy)
            if init is not None:
                init(input_data)
        elif input_data is None and shape is not None:
            raise ValueError(complaint("Tensor", "dtype", "given with 'shape'", None))
        elif init is not None:
            raise ValueError(complaint("Tensor", "init", "given with 'shape' and 'dtype', and no data", repr(init)))
        self._source, self._array = conversion.copied(input_data, dtype)
        self._recording = None

    def init_data(self, slice_index: Any = None, shape: Any = None, opt_shard_group: Any = None) -> Self:
        """The Tensor itself, which has its data from the start."""
        return self

    @property
    def data(self) -> Self:
        """The Tensor itself. Setting it is `assign_value`."""
        return self

    @data.setter
    def data(self, data: Any) -> None:
        self.assign_value(data)

    def value(self) -> Tensor:
        """A copy of the contents."""
        return Tensor(self)

    def assign_value(self, value: Any) -> Self:
        """Take the values, the shape and the dtype of a Tensor. If either of those changes, so does its memory."""
        value = value if isinstance(value, Tensor) else Tensor(value)
        if value.shape == self.shape and value.dtype is self.dtype:
            assign(self, value)
            return self
        flush("a Tensor changed its shape or dtype")
        if this_thread.tape is not None:
            this_thread.tape.protect(array_of(self))
        self._source, self._array = conversion.copied(value, None)
        self._recording = self.names = None
        return self

    def set_dtype(self, dtype: Any) -> Type:
        """Convert the Tensor itself, and return the dtype."""
        return self.assign_value(self.astype(dtype)).dtype

    @staticmethod
    def from_numpy(array: Array) -> Tensor:
        """A Tensor that shares the array's memory. An unaligned or byte-swapped array is copied."""
        tensor: Tensor = wrap(*conversion.shared(array))
        return tensor

    @staticmethod
    def from_dlpack(dlpack: Any) -> Tensor:
        """A Tensor that shares the memory of another library's array, or of a DLPack capsule."""
        return Tensor.from_numpy(exchange.array_from(dlpack))

    @property
    def _type(self) -> TensorType:
        type_: TensorType = self._source.type
        return type_

    @property
    def shape(self) -> Shape:
        return self._source.type.shape

    @property
    def dtype(self) -> Type:
        return self._source.type.dtype

    @property
    def ndim(self) -> builtins.int:
        return len(self._source.type.shape)

    @property
    def size(self) -> builtins.int:
        return self._source.type.size

    @property
    def itemsize(self) -> builtins.int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> builtins.int:
        return self.size * self.itemsize

    @property
    def strides(self) -> Shape:
        """In bytes."""
        return tuple([stride * self.itemsize for stride in self._type.strides])

    def stride(self, dim: builtins.int | None = None) -> Any:
        """In elements: that of one axis, or a list of all."""
        return [*self._type.strides] if dim is None else self._type.strides[checks.axis("stride", dim, self._type)]

    def dim(self) -> builtins.int:
        return self.ndim

    ndimension = dim

    def numel(self) -> builtins.int:
        return self.size

    nelement = numel

    def is_floating_point(self) -> builtins.bool:
        return self.dtype.is_floating_point

    def is_signed(self) -> builtins.bool:
        return self.dtype.is_signed

    @property
    def names(self) -> tuple[str | None, ...]:
        """A name, or None, for each axis. A name can stand for `dim`. Results carry no names."""
        return getattr(self, "_names", None) or (None,) * self.ndim

    @names.setter
    def names(self, names: Sequence[str | None] | None) -> None:
        if names is not None:
            if not isinstance(names, list | tuple) or not all(isinstance(name, str | None) for name in names):
                raise TypeError(complaint("Tensor", "names", "a list or tuple of strings and None", repr(names)))
            given = [name for name in names if name is not None]
            if len(names) != self.ndim or len(set(given)) < len(given):
                raise ValueError(complaint("Tensor", "names", f"{self.ndim} different names", repr(names)))
        self._names = names and tuple(names)

    # Reading values

    def asnumpy(self) -> Array:
        """An array that shares the Tensor's memory."""
        flush("Python asked for an array")  # the caller may write to memory that pending operators read
        return array_of(self).view()

    numpy = asnumpy

    def __array__(self, dtype: Any = None, copy: builtins.bool | None = None) -> Array:
        array = self.asnumpy()
        if copy is False and dtype is not None and array.dtype != dtype:
            raise ValueError(f"A Tensor of {self.dtype} cannot become an array of {dtype} without a copy.")
        return array.astype(array.dtype if dtype is None else dtype, copy=builtins.bool(copy))

    def __dlpack__(self, **options: Any) -> Any:
        return exchange.capsule_of(self.asnumpy(), **options)

    to_dlpack = __dlpack__

    def __dlpack_device__(self) -> tuple[builtins.int, builtins.int]:
        return exchange.CPU

    def item(self) -> Any:
        """The one element, as a Python scalar."""
        if self._source.type.size != 1:
            raise ValueError(f"Only a Tensor with one element has a scalar value, but this has the shape {self.shape}.")
        return array_of(self).item()

    def tolist(self) -> Any:
        return array_of(self).tolist()

    def __bool__(self) -> builtins.bool:
        return builtins.bool(self.item())

    def __int__(self) -> builtins.int:
        return builtins.int(self.item())

    def __float__(self) -> builtins.float:
        return builtins.float(self.item())

    def __index__(self) -> builtins.int:
        if self.size != 1 or self.dtype.kind == "f":
            raise TypeError(f"Only an integer Tensor with one element can be an index, but this is {self._type}.")
        return operator.index(builtins.int(self))

    def __len__(self) -> builtins.int:
        if not self.shape:
            raise TypeError("A 0-d Tensor has no length.")
        return self.shape[0]

    def __contains__(self, element: Any) -> builtins.bool:
        equal = self == element
        return isinstance(equal, Tensor) and builtins.bool(equal.any())

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    def __str__(self) -> str:
        return str(array_of(self))

    def __repr__(self) -> str:
        return f"Tensor(shape={list(self.shape)}, dtype={self.dtype}, value={printing.value_text(array_of(self))})"

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.__dict__ or None, {"_names": getattr(self, "_names", None)}
        return _restore, (type(self), np.asarray(array_of(self))), state

    # Conversions

    def copy(self) -> Tensor:
        return math_ops.cast(self, self.dtype)

    def astype(self, dtype: Any, copy: builtins.bool = True) -> Tensor:
        return self if not copy and pytype_to_dtype(dtype) is self.dtype else math_ops.cast(self, dtype)

    def to(self, *targets: Any, dtype: Any = None, device: str | None = None) -> Tensor:
        """A copy in another dtype, or in that of a Tensor; or, for the device "CPU" alone, the Tensor itself."""
        for target in (*targets, device):
            if isinstance(target, str) and target not in np.sctypeDict:
                _require_cpu(target)
            elif target is not None:
                dtype = target.dtype if isinstance(target, Tensor) else target
        return self if dtype is None else self.astype(dtype)

    def type(self, dtype: Any = None) -> Any:
        """A copy in another dtype; or without one, the name of its own."""
        return str(self.dtype) if dtype is None else self.astype(dtype)

    def half(self) -> Tensor:
        return self.astype(dtypes.float16)

    def float(self) -> Tensor:
        return self.astype(dtypes.float32)

    def double(self) -> Tensor:
        return self.astype(dtypes.float64)

    def byte(self) -> Tensor:
        return self.astype(dtypes.uint8)

    def short(self) -> Tensor:
        return self.astype(dtypes.int16)

    def int(self) -> Tensor:
        return self.astype(dtypes.int32)

    def long(self) -> Tensor:
        return self.astype(dtypes.int64)

    def bool(self) -> Tensor:
        return self.astype(dtypes.bool_)


class Placeholder(Tensor):
    """A shape and a dtype without data. An unknown size is -1, and an unknown rank makes the shape `(-2,)`."""

    __slots__ = ()

    @property
    def shape(self) -> Shape:
        return vars(self)["sizes"]

    @property
    def dtype(self) -> Type:
        return vars(self)["element"]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def _refuse(self) -> NoReturn:
        raise TypeError(f"A placeholder has no data, and is only for 'set_inputs', but an operator got {self!r}.")

    _source = _recording = _array = property(_refuse)

    def __repr__(self) -> str:
        return f"Tensor(shape={list(self.shape)}, dtype={self.dtype}, value= )"

    __str__ = __repr__

    def __reduce__(self) -> tuple[Any, ...]:
        return Tensor, (None, self.dtype, self.shape)


def _require_cpu(device: str) -> None:
    set_device({"cpu": "CPU"}.get(device, device))


Operand.result_class = Tensor
use_native_recorder()

#: An axis: its number, or its name in `Tensor.names`
Dim: TypeAlias = "int | str | np.integer[Any] | Tensor"
#: One or more axes or sizes
Ints: TypeAlias = "Dim | Sequence[Dim] | Array"


def _restore(cls: type[Tensor], array: Array) -> Tensor:
    """For pickles, which name this function. A subclass may have a constructor that takes other things."""
    restored = object.__new__(cls)
    Tensor.__init__(restored, array)
    return restored


def tensor(
    input_data: Any = None,
    dtype: Any = None,
    shape: Any = None,
    init: Any = None,
    const_arg: bool = False,
    device: str | None = None,
) -> Tensor:
    """See `Tensor`."""
    return Tensor(input_data, dtype, shape, init, const_arg, device)


class Symbol:
    """An unknown size in a placeholder's shape. Its arguments are hints for MindSpore's compiler."""

    def __init__(self, max: int = 0, min: int = 1, divisor: int = 1, remainder: int = 0, unique: bool = False) -> None:
        self.max, self.min, self.divisor, self.remainder, self.unique = max, min, divisor, remainder, unique

    def __index__(self) -> int:
        return -1


def is_tensor(obj: object) -> bool:
    """Whether it is a Tensor or a Parameter."""
    return isinstance(obj, Tensor)


def is_floating_point(input: Tensor) -> bool:
    """Whether its dtype is float16, float32 or float64."""
    return arguments.as_tensor("is_floating_point", "input", input).dtype.is_floating_point
