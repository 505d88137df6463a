"""Users' own operators. See docs/custom-operators.md."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

from msops import dtype as dtypes
from msops.compiler.tasks.user import UserKernel
from msops.compiler.terms import Lowering, Term, compute
from msops.dtype import Type, bool_, float16, float32, int8, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import TensorType, result_type, tensor_type
from msops.kernels import user
from msops.kernels.program import MAX_OPERANDS
from msops.kernels.user import UserFunction
from msops.ops import arguments, checks
from msops.ops.applying import apply
from msops.ops.bprop import with_bprop
from msops.ops.primitive import Guard, Primitive
from msops.ops.recording import this_thread
from msops.runtime.plan import Fault

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class _UserOp(Primitive):
    def __init__(self, function: Callable[..., Any], bprop: Callable[..., Any] | None) -> None:
        plain = user.plain_function(function)
        if not inspect.isfunction(plain) or plain.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            raise TypeError(
                complaint(self.name, "function", "a function with a fixed number of arguments", repr(function))
            )
        self.function, self.__doc__, self.__module__ = function, plain.__doc__, plain.__module__
        self.bprop = bprop
        self._snapshot: UserFunction | None = None

    def __call__(self, *operands: Tensor | float) -> Any:
        if this_thread.tape is None:
            return self._apply(*operands)
        return with_bprop(user.plain_function(self.function).__name__, self._apply, self.bprop, operands)

    def _apply(self, *operands: Tensor | float) -> Any:
        raise NotImplementedError

    def snapshot(self, count: int) -> UserFunction:
        """The function as it is now, which must take `count` arguments."""
        if self._snapshot is None or not self._snapshot.is_current():
            self._snapshot = UserFunction(self.function)
        wanted = user.plain_function(self.function).__code__.co_argcount
        if count != wanted or not 0 < count < MAX_OPERANDS // 2:
            raise TypeError(
                f"For '{self._snapshot.title}', the function takes {wanted} arguments, but would get {count}."
            )
        return self._snapshot.original

    def __reduce_ex__(self, protocol: Any) -> Any:
        """As a decorator it has taken its function's name, and is pickled by that name as a function is."""
        plain = user.plain_function(self.function)
        if getattr(sys.modules.get(plain.__module__), plain.__name__, None) is self:
            return plain.__name__
        return super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_snapshot": None}

    def __repr__(self) -> str:
        return f"Prim[{user.plain_function(self.function).__name__}]"


class ScalarOp(_UserOp):
    """See `scalar_op`."""

    def _apply(self, *operands: Tensor | float) -> Tensor:
        return apply(ScalarOp, self.snapshot(len(operands)), *operands)

    @staticmethod
    def promoted(function: UserFunction, types: tuple[TensorType, ...]) -> TensorType:
        """The shape that the operands broadcast to, and the dtype that they promote to."""
        tensors_first = sorted(types, key=lambda x: x.scalar_kind != "")
        common = tensors_first[0]
        checks.tensor(function.title, "input", common)
        for x in tensors_first[1:]:
            common = tensor_type(
                checks.common_dtype(function.title, common, x), checks.broadcast_shape(function.title, common, x)
            )
        return common

    @staticmethod
    def returned(function: UserFunction, dtype: Type, count: int) -> tuple[Type, Type]:
        """The dtype that the function gets its arguments in, and the one that it then returns."""
        computed = float32 if dtype is float16 else dtype
        return computed, user.compiler().scalar_code(function, computed, count).result

    @classmethod
    def infer(cls, function: UserFunction, *types: TensorType) -> TensorType:
        common = cls.promoted(function, types)
        returned = cls.returned(function, common.dtype, len(types))[1]
        dtype = bool_ if returned is bool_ else dtypes.promote_with_scalar(common.dtype, returned.kind)
        return result_type(dtype, common.shape, types)

    @classmethod
    def guard(cls, attrs: UserFunction, result: TensorType, *types: TensorType) -> Guard | None:
        return checks.scalar_fits(attrs.title, cls.promoted(attrs, types).dtype, *types)

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> Term:
        function, count = at.attrs, len(operands)
        computed, returned = cls.returned(
            function, cls.promoted(function, tuple([x.type for x in operands])).dtype, count
        )
        term = compute(at.type, f"span.call({function.name}{', {}' * count})", operands, computed, returned, cost=0.2)
        term.function = function
        return term


@overload
def scalar_op(function: Callable[..., Any], *, bprop: Callable[..., Any] | None = None) -> ScalarOp: ...
@overload
def scalar_op(*, bprop: Callable[..., Any] | None = None) -> Callable[[Callable[..., Any]], ScalarOp]: ...
def scalar_op(function: Callable[..., Any] | None = None, *, bprop: Callable[..., Any] | None = None) -> Any:
    """Make a Primitive from a function of numbers. It broadcasts, promotes and fuses like the built-in ones.

    `bprop(*inputs, out, dout)` gives the inputs' gradients.

    >>> @ops.scalar_op
    ... def leaky(x, slope):
    ...     return x if x > 0 else slope * x
    >>> leaky(Tensor([-4.0, 3.0]), 0.25).tolist()
    [-1.0, 3.0]
    """
    return (lambda function: ScalarOp(function, bprop)) if function is None else ScalarOp(function, bprop)


class KernelOp(_UserOp):
    """See `kernel_op`."""

    can_fail = True
    is_pure = False

    def __init__(
        self, function: Callable[..., Any], shape_rule: Callable[..., Any], bprop: Callable[..., Any] | None
    ) -> None:
        super().__init__(function, bprop)
        self.shape_rule = shape_rule

    def _apply(self, *operands: Tensor | float) -> Any:
        ruled, title = self.shape_rule(*operands), user.plain_function(self.function).__name__
        pairs = ruled if isinstance(ruled, list) else [ruled]
        if not pairs or not all([isinstance(pair, tuple) and len(pair) == 2 for pair in pairs]):
            raise TypeError(
                complaint(title, "shape_rule", "one that gives (shape, dtype), or a list of such pairs", repr(ruled))
            )
        results = tuple([(arguments.integers(title, "shape", shape), pytype_to_dtype(dtype)) for shape, dtype in pairs])
        tensors = apply(KernelOp, (self.snapshot(len(operands) + len(results)), results), *operands)
        return tuple(tensors) if isinstance(ruled, list) else tensors[0]

    @classmethod
    def infer(cls, attrs: Any, *types: TensorType) -> tuple[TensorType, ...]:
        function, results = attrs
        for shape, _ in results:
            if min(shape, default=0) < 0:
                raise ValueError(complaint(function.title, "shape", "free of negative sizes", shape))
        result_types = tuple([tensor_type(dtype, shape) for shape, dtype in results])
        if float16 in [x.dtype for x in (*types, *result_types)]:
            raise TypeError(f"For '{function.title}', no array can be Float16, which Numba lacks: cast it to Float32.")
        cls.kernel(function, types, result_types)  # so that a mistake in it is raised from the user's line
        return result_types

    @staticmethod
    def kernel(function: UserFunction, types: Any, results: Any) -> Any:
        described = tuple([(x.dtype, None if x.scalar_kind else len(x.shape)) for x in (*types, *results)])
        return user.compiler().whole_kernel(function, described, len(results))

    @classmethod
    def lower(cls, at: Lowering, *operands: Term) -> tuple[Term, ...]:
        function, results = at.attrs[0], [value.type for value in at.node.results]

        def error(_: int) -> Exception:
            kind, text = user.compiler().failure.error
            return kind(f"For '{function.title}', the kernel raised {text}.")

        kernel = cls.kernel(function, [x.type for x in operands], results)
        return UserKernel(results, kernel, operands, Fault(at.node, int8, error)).results


def kernel_op(
    shape_rule: Callable[..., Any], *, bprop: Callable[..., Any] | None = None
) -> Callable[[Callable[..., Any]], KernelOp]:
    """Make a Primitive from a Numba kernel that takes its inputs and then its results, which start as zeros.

    `shape_rule` takes the operands and gives the result's `(shape, dtype)`, or a list of such pairs.
    `bprop(*inputs, out, dout)` gives the inputs' gradients.

    >>> @ops.kernel_op(lambda x: (x.shape, x.dtype))
    ... def running_total(x, out):
    ...     total = 0
    ...     for i in range(len(x)):
    ...         total += x[i]
    ...         out[i] = total
    >>> running_total(Tensor([1, 2, 3])).tolist()
    [1, 3, 6]
    """
    return lambda function: KernelOp(function, shape_rule, bprop)
