"""The elementwise methods that change a Tensor in place. Each returns the Tensor, which keeps its shape and dtype."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msops.errors import complaint
from msops.ops import checks, math_ops
from msops.ops.applying import apply, eager_step
from msops.ops.primitive import Primitive
from msops.ops.recording import Operand, flush, this_thread
from msops.ops.writes import apply_into, write, wrote_known

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


def _update(name: str, op: type[Primitive], x: Any, *others: Any) -> Tensor:
    """A wider result of the same kind is rounded or wrapped into `x`. One of a higher kind is refused."""
    if this_thread.tape is None and wrote_known(op, None, x, *others, x):
        return x
    flush("a tensor was written in place")
    own, (result,) = x._source.type, eager_step(op, None, (x, *others))[0].result_types
    if result.shape != own.shape:
        raise ValueError(complaint(name, "self", f"of the result's shape, {result.shape}", own.shape))
    if result.dtype is own.dtype:
        apply_into([x], "self", op, None, x, *others, name=name)
    elif own.dtype.kind == "b" or (result.dtype.kind == "f" and own.dtype.kind != "f"):
        raise TypeError(complaint(name, "self", f"of a dtype that can hold {result.dtype} results", own.dtype))
    else:
        write(name, x, apply(op, None, x, *others))
    return x


class UpdateMethods(Operand):
    __slots__ = ()

    def add_(self, other: Tensor | float, *, alpha: float = 1) -> Tensor:
        """`add`, in place."""
        return _update("add_", math_ops.Add, self, math_ops.scaled(other, alpha))

    def sub_(self, other: Tensor | float, *, alpha: float = 1) -> Tensor:
        """`sub`, in place."""
        return _update("sub_", math_ops.Sub, self, math_ops.scaled(other, alpha))

    def mul_(self, other: Tensor | float) -> Tensor:
        """`mul`, in place."""
        return _update("mul_", math_ops.Mul, self, other)

    def div_(self, other: Tensor | float, *, rounding_mode: str | None = None) -> Tensor:
        """`div`, in place."""
        return _update("div_", math_ops.division(rounding_mode), self, other)

    def floor_divide_(self, other: Tensor | float) -> Tensor:
        """`floor_divide`, in place."""
        return _update("floor_divide_", math_ops.FloorDiv, self, other)

    def remainder_(self, other: Tensor | float) -> Tensor:
        """`remainder`, in place."""
        return _update("remainder_", math_ops.FloorMod, self, other)

    def clamp_(self, min: Tensor | float | None = None, max: Tensor | float | None = None) -> Tensor:
        """`clamp`, in place."""
        op, bounds = math_ops.clamping(min, max)
        return _update("clamp_", op, self, *bounds)

    def masked_fill_(self, mask: Tensor, value: Tensor | float) -> Tensor:
        """`masked_fill`, in place."""
        return _update("masked_fill_", math_ops.MaskedFill, self, mask, value)

    def erfinv_(self) -> Tensor:
        """`erfinv`, in place."""
        return _update("erfinv_", math_ops.Erfinv, self)

    def exp_(self) -> Tensor:
        """`exp`, in place."""
        return _update("exp_", math_ops.Exp, self)

    def floor_(self) -> Tensor:
        """`floor`, in place."""
        return _update("floor_", math_ops.Floor, self)

    def log_(self) -> Tensor:
        """`log`, in place."""
        return _update("log_", math_ops.Log, self)

    def sigmoid_(self) -> Tensor:
        """`sigmoid`, in place."""
        return _update("sigmoid_", math_ops.Sigmoid, self)

    def sign_(self) -> Tensor:
        """`sign`, in place."""
        return _update("sign_", math_ops.Sign, self)

    def tanh_(self) -> Tensor:
        """`tanh`, in place."""
        return _update("tanh_", math_ops.Tanh, self)

    def fill_(self: Any, value: Tensor | float) -> Tensor:
        """Set every element to a scalar or a 0-d Tensor."""
        if getattr(value, "shape", ()):
            raise ValueError(complaint("fill_", "value", "a scalar or a 0-d Tensor", checks.describe(value)))
        write("fill_", self, value)
        return self

    def zero_(self: Any) -> Tensor:
        """Set every element to 0."""
        write("zero_", self, False)
        return self

    def copy_(self: Any, src: Tensor, non_blocking: bool = False) -> Tensor:
        """Take the elements of `src`, which is broadcast and cast. `non_blocking` means nothing on a CPU."""
        write("copy_", self, src)
        return self
