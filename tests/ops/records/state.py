"""Records of the operators with effects."""

import contextlib
import io

import numpy as np

from msops import Parameter, Tensor, ops
from msops.ops import operations as P

from .. import samples
from ..arrays import ALL_DTYPES
from .base import Bad, Record, configured, matrix

_NUMBERS = tuple(dtype for dtype in ALL_DTYPES if dtype != "bool")


def _on_threes(change, x):
    """Change a new Parameter, and give what it holds afterwards."""
    variable = Parameter(Tensor(np.full(x.shape, 3), x.dtype) if isinstance(x, Tensor) else Tensor(0.0))
    change(variable, x)
    return variable.value()


def _change(primitive, name, ufunc, dtypes=_NUMBERS):
    return Record(
        primitive=configured(primitive, lambda cls, x: _on_threes(cls(), x)),
        spellings={f"ops.{name}": lambda x: _on_threes(getattr(ops, name), x)},
        dtypes=dtypes,
        numpy_reference=lambda x: np.asarray(ufunc(np.full_like(x, 3), x)),
        samples=samples.unary,
        example={"x": matrix("float32")},
        bad_inputs=(Bad("no tensor", {"x": None}, TypeError),),
        max_ulp=0,
        thorough=False,
        domain=None,
    )


def _passing(primitive, name, call):
    """An operator that leaves the value as it is."""
    return Record(
        primitive=configured(primitive, lambda cls, x: call(cls(), x).copy()),
        spellings={f"ops.{name}": lambda x: call(getattr(ops, name), x).copy()},
        dtypes=ALL_DTYPES,
        numpy_reference=np.array,
        samples=samples.unary,
        example={"x": matrix("float32")},
        bad_inputs=(),
        thorough=False,
    )


def _printed(print_, x):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        print_(x)
    assert text.getvalue() == f"{x!r}\n"
    return x


RECORDS = (
    _change(P.Assign, "assign", lambda _, x: x, ALL_DTYPES),
    _change(P.AssignAdd, "assign_add", np.add),
    _change(P.AssignSub, "assign_sub", np.subtract),
    _passing(P.Depend, "depend", lambda depend, x: depend(x, None)),
    _passing(P.Print, "print_", _printed),
)
