"""The elementwise methods of a Tensor, and its Python operators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.ops import checks, math_ops
from msops.ops.applying import apply
from msops.ops.math_ops import Add, Div, Equal, FloorDiv, FloorMod, NotEqual, Pow, Sub
from msops.ops.recording import Operand

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class ElementwiseMethods(Operand):
    """Most methods are the functions themselves, which saves a call. `x += y` rebinds, so there is no `__iadd__`."""

    __slots__ = ()

    # Where the order does not matter, the reflected operator keeps the Tensor first, which is quicker to apply.
    __add__ = __radd__ = math_ops.add
    __sub__ = math_ops.sub
    sub = subtract = math_ops.subtract
    mul = multiply = __mul__ = __rmul__ = math_ops.mul
    div = divide = __truediv__ = math_ops.div
    floor_divide = __floordiv__ = math_ops.floor_divide
    remainder = __mod__ = math_ops.remainder
    pow = __pow__ = math_ops.pow
    neg = __neg__ = math_ops.neg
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

    clamp = clip = math_ops.clamp
    ceil = math_ops.ceil
    cos = math_ops.cos
    cosh = math_ops.cosh
    erf = math_ops.erf
    exp = math_ops.exp
    expm1 = math_ops.expm1
    floor = math_ops.floor
    fmod = math_ops.fmod
    invert = math_ops.invert
    isfinite = math_ops.isfinite
    isinf = math_ops.isinf
    isnan = math_ops.isnan
    log = math_ops.log
    log1p = math_ops.log1p
    logical_and = math_ops.logical_and
    logical_or = math_ops.logical_or
    logical_xor = math_ops.logical_xor
    maximum = math_ops.maximum
    minimum = math_ops.minimum
    reciprocal = math_ops.reciprocal
    rsqrt = math_ops.rsqrt
    sigmoid = math_ops.sigmoid
    sign = math_ops.sign
    sin = math_ops.sin
    sinh = math_ops.sinh
    sqrt = math_ops.sqrt
    square = math_ops.square
    tanh = math_ops.tanh
    trunc = math_ops.trunc

    def add(self, other: Tensor | float, *, alpha: float = 1) -> Tensor:
        """`self + alpha * other`."""
        return apply(Add, None, self, other if type(alpha) is int and alpha == 1 else other * alpha)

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
        return False if other is None else apply(Equal, None, self, other)

    def __ne__(self, other: Any) -> Any:
        return True if other is None else apply(NotEqual, None, self, other)

    def __pos__(self: Any) -> Tensor:
        return self

    def __rsub__(self, other: float) -> Tensor:
        return apply(Sub, None, other, self)

    def __rtruediv__(self, other: float) -> Tensor:
        return apply(Div, None, other, self)

    def __rfloordiv__(self, other: float) -> Tensor:
        return apply(FloorDiv, None, other, self)

    def __rmod__(self, other: float) -> Tensor:
        return apply(FloorMod, None, other, self)

    def __rpow__(self, other: float) -> Tensor:
        return apply(Pow, None, other, self)
