"""The checks and type rules that operators share."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from msops import dtype as dtypes
from msops.dtype import Type
from msops.errors import AxisError, IndexOutOfRangeError, complaint
from msops.graph.types import HUGE_SCALAR, Shape, TensorType
from msops.ops.primitive import Guard
from msops.ops.recording import Operand, array_of

_KINDS = {"b": "bool", "iu": "an integer type", "biu": "bool or an integer type", "iuf": "an integer or floating type"}


def describe(x: object) -> str:
    return f"a Tensor of type {x._source.type}" if isinstance(x, Operand) else f"{type(x).__name__} {x!r:.60}"


def integer(op: str, name: str, value: Any) -> int:
    """A Python integer, a NumPy integer or a 0-d integer Tensor, as an int."""
    number = array_of(value)[()] if isinstance(value, Operand) and not value._source.type.shape else value
    if isinstance(number, bool | np.timedelta64) or not isinstance(number, int | np.integer):
        raise TypeError(complaint(op, name, "an integer", describe(value)))
    return int(number)


def flag(op: str, name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(complaint(op, name, "a bool", describe(value)))
    return bool(value)


def dimension(op: str, dim: Any, x: Any) -> int:
    """An integer in any form, or one of `x.names`, as an int. `axis` checks its range."""
    if not isinstance(dim, str):
        return integer(op, "dim", dim)
    names = getattr(x, "names", ())
    if dim not in names:
        raise ValueError(complaint(op, "dim", f"an integer or one of the input's names {names}", repr(dim)))
    return int(names.index(dim))


def axis(op: str, dim: int, x: TensorType) -> int:
    """`dim` counted from the start. A 0-d tensor counts as having one axis."""
    count = max(len(x.shape), 1)
    if not -count <= dim < count:
        raise AxisError(complaint(op, "dim", f"in [{-count}, {count})", dim))
    return dim % count


def tensor(op: str, name: str, x: TensorType) -> None:
    if x.scalar_kind:
        raise TypeError(complaint(op, name, "a Tensor", f"a scalar {x}"))


def kind(op: str, name: str, x: TensorType, kinds: str) -> None:
    if (x.scalar_kind or x.dtype.kind) not in kinds:
        raise TypeError(complaint(op, name, f"of {_KINDS[kinds]}", x if x.scalar_kind else x.dtype))


def floating(op: str, name: str, x: TensorType) -> None:
    tensor(op, name, x)
    if x.dtype.kind != "f":
        raise TypeError(complaint(op, name, "of a floating type", x.dtype))


def rank(op: str, name: str, shape: Shape, least: int, most: int | None = None) -> None:
    if not least <= len(shape) <= (most or len(shape)):
        wanted = f"{least}" if most == least else f"{least} or {most or 'more'}"
        raise ValueError(complaint(op, name, f"of rank {wanted}", f"the shape {shape}"))


def index_tensor(op: str, index: TensorType) -> None:
    tensor(op, "index", index)
    if index.dtype not in (dtypes.int32, dtypes.int64):
        raise TypeError(complaint(op, "index", "of Int32 or Int64", index.dtype))


def index_error(op: str, size: int) -> Callable[[int], Exception]:
    return lambda index: IndexOutOfRangeError(complaint(op, "index", f"in [{-size}, {size})", index))


def broadcast_shape(op: str, *types: TensorType) -> Shape:
    shapes = {x.shape for x in types if x.shape}
    if len(shapes) < 2:
        return shapes.pop() if shapes else ()
    axes = [set(sizes) - {1} for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1)]
    if any([len(sizes) > 1 for sizes in axes]):
        given = " and ".join([str(x.shape) for x in types])
        raise ValueError(f"For '{op}', the inputs' shapes must broadcast, but got {given}.")
    return tuple([sizes.pop() if sizes else 1 for sizes in reversed(axes)])


def common_dtype(op: str, x: TensorType, y: TensorType | None = None) -> Type:
    """The dtype in which one or two operands combine. Two scalars give what `Tensor` would make of them."""
    y = y or x
    if x.scalar_kind and y.scalar_kind:
        return dtypes.promote_with_scalar(dtypes.DEFAULT_OF_KIND[x.scalar_kind], y.scalar_kind)
    if x.scalar_kind or y.scalar_kind:
        return dtypes.promote_with_scalar((y if x.scalar_kind else x).dtype, x.scalar_kind or y.scalar_kind)
    promoted = dtypes.promote(x.dtype, y.dtype)
    if promoted is None:
        raise TypeError(f"For '{op}', one dtype must hold both inputs, but got {x.dtype} and {y.dtype}.")
    return promoted


def scalar_fits(op: str, dtype: Type, *types: TensorType) -> Guard | None:
    """Guards that an integer scalar among the operands fits the width of `dtype`, signed or unsigned."""
    places = [
        place for place, x in enumerate(types) if x.scalar_kind == "i" and (dtype.itemsize < 8 or x is HUGE_SCALAR)
    ]
    if not places or dtype.kind not in "iu":
        return None
    low, high = -(1 << 8 * dtype.itemsize - 1), (1 << 8 * dtype.itemsize) - 1

    def guard(*operands: Any) -> None:
        for place in places:
            if not low <= int(operands[place]) <= high:
                raise OverflowError(
                    f"For '{op}', a scalar must fit {dtype}, in [{low}, {high}], but got {operands[place]}."
                )

    return guard
