"""The elementwise methods of a Tensor, and its Python operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from msops.ops import checks, math_ops
from msops.ops.applying import apply
from msops.ops.arguments import either
from msops.ops.conversion import copied
from msops.ops.math_ops import Add, Div, Equal, FloorDiv, FloorMod, Mul, Neg, NotEqual, Pow, Sub, scaled
from msops.ops.methods.updates import UpdateMethods
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand, wrap

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor

#: Anything else is simply unequal to a Tensor
_COMPARABLE = (Operand, int, float, np.ndarray, np.number, np.bool_)


def _operators(op: type[Primitive]) -> tuple[Callable[[Any, Any], Tensor], Callable[[Any, Any], Tensor]]:
    """An arithmetic operator and its reflection. Unlike the functions, they take a list or a tuple of numbers."""

    def forward(self: Any, other: Any) -> Tensor:
        try:
            return apply(op, None, self, other)
        except TypeError:
            if not isinstance(other, (list, tuple)):
                raise
        return apply(op, None, self, wrap(*copied(other, self.dtype)))

    def reflected(self: Any, other: Any) -> Tensor:
        if type(other) is not float and isinstance(other, (list, tuple)):
            other = wrap(*copied(other, self.dtype))
        return apply(op, None, other, self)

    return forward, reflected


class ElementwiseMethods(UpdateMethods):
    """Most methods are the functions themselves, which saves a call. `x += y` rebinds, so there is no `__iadd__`."""

    __slots__ = ()

    # Where the order does not matter, the Tensor stays first: `2 * x` and `x * 2` then share a kernel.
    __add__ = __radd__ = _operators(Add)[0]
    __sub__, __rsub__ = _operators(Sub)
    __mul__ = __rmul__ = _operators(Mul)[0]
    __truediv__, __rtruediv__ = _operators(Div)
    __floordiv__, __rfloordiv__ = _operators(FloorDiv)
    __mod__, __rmod__ = _operators(FloorMod)

    mul = math_ops.mul
    div = divide = true_divide = math_ops.div
    floor_divide = math_ops.floor_divide
    pow = __pow__ = math_ops.pow
    neg = negative = math_ops.neg
    abs = absolute = __abs__ = math_ops.abs
    bitwise_and = __and__ = __rand__ = math_ops.bitwise_and
    bitwise_or = __or__ = __ror__ = math_ops.bitwise_or
    bitwise_xor = __xor__ = __rxor__ = math_ops.bitwise_xor
    logical_not = __invert__ = math_ops.logical_not
    eq = equal = math_ops.equal
    ne = not_equal = math_ops.not_equal
    gt = greater = __gt__ = math_ops.greater
    ge = greater_equal = __ge__ = math_ops.greater_equal
    lt = less = __lt__ = math_ops.less
    le = less_equal = __le__ = math_ops.less_equal

    acos = arccos = math_ops.acos
    acosh = arccosh = math_ops.acosh
    addcdiv = math_ops.addcdiv
    addcmul = math_ops.addcmul
    asin = arcsin = math_ops.asin
    asinh = arcsinh = math_ops.asinh
    atan = arctan = math_ops.atan
    atan2 = arctan2 = math_ops.atan2
    hypot = math_ops.hypot
    atanh = arctanh = math_ops.atanh
    bitwise_left_shift = math_ops.bitwise_left_shift
    bitwise_right_shift = math_ops.bitwise_right_shift
    ceil = math_ops.ceil
    clamp = clip = math_ops.clamp
    cos = math_ops.cos
    cosh = math_ops.cosh
    deg2rad = math_ops.deg2rad
    erf = math_ops.erf
    erfc = math_ops.erfc
    erfinv = math_ops.erfinv
    exp = math_ops.exp
    expm1 = math_ops.expm1
    floor = math_ops.floor
    fmod = math_ops.fmod
    frac = math_ops.frac
    hardshrink = math_ops.hardshrink
    inv = math_ops.inv
    invert = math_ops.invert
    isfinite = math_ops.isfinite
    isinf = math_ops.isinf
    isnan = math_ops.isnan
    isneginf = math_ops.isneginf
    isposinf = math_ops.isposinf
    lerp = math_ops.lerp
    log = math_ops.log
    log10 = math_ops.log10
    log1p = math_ops.log1p
    log2 = math_ops.log2
    logical_and = math_ops.logical_and
    logical_or = math_ops.logical_or
    logical_xor = math_ops.logical_xor
    masked_fill = math_ops.masked_fill
    maximum = math_ops.maximum
    minimum = math_ops.minimum
    nan_to_num = math_ops.nan_to_num
    rad2deg = math_ops.rad2deg
    reciprocal = math_ops.reciprocal
    rsqrt = math_ops.rsqrt
    sigmoid = math_ops.sigmoid
    sign = sgn = math_ops.sign
    sin = math_ops.sin
    sinh = math_ops.sinh
    soft_shrink = math_ops.soft_shrink
    sqrt = math_ops.sqrt
    square = math_ops.square
    tan = math_ops.tan
    tanh = math_ops.tanh
    trunc = math_ops.trunc
    xdivy = math_ops.xdivy
    xlogy = math_ops.xlogy

    def add(self, other: Tensor | float, *, alpha: float = 1) -> Tensor:
        """`self + alpha * other`."""
        return apply(Add, None, self, scaled(other, alpha))

    def sub(self, other: Any = None, *, alpha: float = 1, y: Any = None) -> Tensor:
        """`self - alpha * other`. `y` is an older name for `other`."""
        return apply(Sub, None, self, scaled(other if y is None else either("Sub", None, other=other, y=y), alpha))

    subtract = sub

    def multiply(self, value: Tensor | float) -> Tensor:
        """`self * value`."""
        return apply(Mul, None, self, value)

    def remainder(self, other: Any = None, *, divisor: Any = None) -> Tensor:
        """See `ops.remainder`. `divisor` is an older name for `other`."""
        return apply(
            FloorMod, None, self, other if divisor is None else either("FloorMod", None, other=other, divisor=divisor)
        )

    def isclose(
        self: Any,
        other: Any = None,
        rtol: float = 1e-05,
        atol: float = 1e-08,
        equal_nan: bool = False,
        *,
        x2: Any = None,
    ) -> Tensor:
        """See `ops.isclose`. `x2` is an older name for `other`."""
        return math_ops.isclose(self, either("IsClose", None, other=other, x2=x2), rtol, atol, equal_nan)

    def allclose(self: Any, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> bool:
        """Whether `isclose` holds everywhere."""
        return bool(math_ops.isclose(self, other, rtol, atol, equal_nan).all())

    def bitwise_not(self) -> Tensor:
        """Each integer with all its bits flipped, or each bool negated."""
        return apply(math_ops.LogicalNot if self._source.type.dtype.kind == "b" else math_ops.Invert, None, self)

    def round(self: Any, decimals: int = 0) -> Tensor:
        """See `ops.round`."""
        return math_ops.round(self, decimals=decimals)

    def where(self: Any, condition: Tensor, y: Tensor | float) -> Tensor:
        """`self` where the condition holds, and `y` elsewhere."""
        return math_ops.select(condition, self, y)

    def select(
        self: Any, condition: Any = None, y: Any = None, *, dim: int | None = None, index: int | None = None
    ) -> Tensor:
        """`select(condition, y)` is `where`. `select(dim, index)` is the slice at one index of an axis."""
        if dim is None and isinstance(condition, Operand):
            return self.where(condition, y)
        dim = checks.dimension("Select", condition if dim is None else dim, self)
        leading = (slice(None),) * checks.axis("Select", dim, self._source.type)
        return self[(*leading, checks.integer("Select", "index", y if index is None else index))]

    __round__ = round
    __hash__ = Operand.__hash__  # by identity; defining `__eq__` would remove it

    def __eq__(self, other: Any) -> Any:
        return apply(Equal, None, self, other) if isinstance(other, _COMPARABLE) else False

    def __ne__(self, other: Any) -> Any:
        return apply(NotEqual, None, self, other) if isinstance(other, _COMPARABLE) else True

    def __neg__(self) -> Tensor:
        return apply(Neg, None, self)

    def __pos__(self: Any) -> Tensor:
        return self

    def __rpow__(self, other: float) -> Tensor:
        return apply(Pow, None, other, self)
