"""The base class of operators."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

if TYPE_CHECKING:
    from msops.compiler.terms import Term
    from msops.graph.types import Array, TensorType
    from msops.ops.tape import Rule

Guard = Callable[..., None]

_built_in: dict[str, type[Primitive]] = {}


def _no_rule(op: type[Primitive], *_: Any) -> Any:
    raise NotImplementedError(f"For '{op.name}', there is no gradient.")


class Primitive:
    """An operator. Calling an instance runs it, or records it inside a Cell in graph mode.

    The rules belong to the class, and get all that they depend on as `attrs` and the operands' types. So a Primitive
    costs nothing to make, and equal ones find the same plans. `infer` and `guard` run once for each set of types.
    """

    name: ClassVar[str] = "Primitive"
    #: Whether data can make it fail, as a bad index does. The user's line is then kept for the message.
    can_fail: ClassVar[bool] = False
    #: Whether equal operands always give equal results, so that a repeat can be left out
    is_pure: ClassVar[bool] = True
    #: How many of the first operands may be the very memory of the result.
    overwritable: ClassVar[int] = 0

    #: `infer(attrs, *types)` checks the operands and gives the type of the result, or a tuple of them.
    infer: ClassVar[Callable[..., TensorType | tuple[TensorType, ...]]]
    #: `lower(at, *terms)` says how to compute the results. `at` is a `Lowering`.
    lower: ClassVar[Callable[..., Term | tuple[Term, ...]]]
    #: `backward(call, *gradients of the results)` gives a gradient, or None, for each operand; see `tape.Call`. Each is
    #: then summed or broadcast to its operand's shape, and cast. None in place of the rule means zero gradients.
    backward: ClassVar[Rule | None]

    def __init_subclass__(cls) -> None:
        cls.name = cls.__name__
        if cls.__module__.startswith("msops."):
            _built_in[cls.name] = cls
        if not hasattr(cls, "backward"):
            cls.backward = classmethod(_no_rule)  # type: ignore[assignment]

    @classmethod
    def guard(cls, attrs: Any, result: TensorType, *types: TensorType) -> Guard | None:
        """A check on the values of Python scalars, to be called with the operands each time; or None."""
        return None

    def __init__(self, name: str = "") -> None:
        if name:
            vars(self)["name"] = name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """`Primitive("Add")` is `Add()`. A subclass of the user's gives what its `infer_value` does."""
        if type(self) is Primitive and self.name in _built_in:
            return _built_in[self.name]()(*args, **kwargs)
        if hasattr(self, "infer_value") and (value := self.infer_value(*args, **kwargs)) is not None:
            return value
        raise NotImplementedError(
            f"For '{self.name}', there is no kernel. Define '__call__', or use ops.scalar_op, kernel_op or Custom."
        )

    @property
    def attrs(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "name" and not name.startswith("_")}

    def add_prim_attr(self, name: str, value: Any) -> Self:
        """Set an attribute. One that the constructor takes goes through it. Any other changes no result."""
        parameters = inspect.signature(self.__init__).parameters  # type: ignore[misc]
        if name in parameters and type(self).__module__.startswith("msops.") and type(self) is not Primitive:
            given = {key: held for key, held in vars(self).items() if key in parameters}
            self.__init__(**{**given, name: value})  # type: ignore[misc]
        else:
            vars(self)[name] = value
        return self

    def del_prim_attr(self, name: str) -> Self:
        vars(self).pop(name, None)
        return self

    def _hint(self, *args: Any, **kwargs: Any) -> Self:
        """For MindSpore's compiler. It changes nothing here."""
        return self

    shard = recompute = place = set_device = set_stage = _hint
    init_prim_io_names = set_prim_instance_name = set_const_prim = set_const_input_indexes = _hint

    def __repr__(self) -> str:
        attributes = ", ".join([f"{name}={value}" for name, value in self.attrs.items()])
        return f"Prim[{self.name}]<{attributes}>" if attributes else f"Prim[{self.name}]"


class PrimitiveWithInfer(Primitive):
    """MindSpore's base class for users' Primitives. A subclass computes in `__call__` or `infer_value`."""


class PrimitiveWithCheck(Primitive):
    """See `PrimitiveWithInfer`."""


def prim_attr_register(fn: Callable[..., None]) -> Callable[..., None]:
    """A decorator for a Primitive's `__init__`, which makes each argument an attribute."""
    signature = inspect.signature(fn)

    @functools.wraps(fn)
    def registering(self: Primitive, *args: Any, **kwargs: Any) -> None:
        bound = signature.bind(self, *args, **kwargs)
        bound.apply_defaults()
        vars(self).update([*bound.arguments.items()][1:])
        fn(self, *args, **kwargs)

    return registering


def constexpr(
    fn: Callable[..., Any] | None = None,
    get_instance: bool = True,
    name: str | None = None,
    reuse_result: bool = True,
    check: bool = True,
) -> Any:
    """A decorator for a function of constants. It runs on every call, as all Python does here, so it is never stale.

    >>> ops.constexpr(lambda shape: shape[::-1])((2, 3))
    (3, 2)
    """
    if fn is None:
        return functools.partial(constexpr, get_instance=get_instance)
    return fn if get_instance else lambda: fn


_primexpr = constexpr


class ViewPrimitive(Primitive):
    """An operator whose result shares the memory of its operand. `infer` gives the view's strides."""

    writable: ClassVar[bool] = True

    @classmethod
    def offset(cls, attrs: Any, x: TensorType) -> int | None:
        """The number of elements from the operand's start to the view's; or None if it must be a copy after all."""
        return 0

    @staticmethod
    def of(array: Array, attrs: Any, result: TensorType) -> Array:
        """The view of an operand that is not pending."""
        return array.reshape(result.shape)
