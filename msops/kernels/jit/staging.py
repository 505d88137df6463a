"""The bridge between Numba and staged code: Numba types for lanes, pointers and tiles, and the `staged` decorator."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import from_dtype, types
from numba.core.imputils import lower_constant
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global, signature
from numba.extending import lower_builtin, lower_getattr_generic, models, register_model, typeof_impl

from msops import dtype as dtypes
from msops.dtype import Type, bool_, float16, int64
from msops.kernels.jit import emit
from msops.kernels.jit.contexts import target_context, typing_context
from msops.kernels.jit.lanes import Lanes, constant, llvm_type
from msops.kernels.jit.memory import Pointer, Tile, stored_as


def _scalar_type(dtype: Type) -> Any:
    return types.int16 if dtype is float16 else from_dtype(dtype.numpy)


class LanesType(types.Type):
    def __init__(self, element: Type, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"lanes({element.name}, {width})")


class PointerType(types.CPointer):
    def __init__(self, element: Type) -> None:
        super().__init__(_scalar_type(stored_as(element)))
        self.element, self.name = element, f"pointer({element.name})"

    @property
    def key(self) -> Type:
        return self.element


class TileType(types.Type):
    def __init__(self, element: Type) -> None:
        self.element = element
        super().__init__(f"tile({element.name})")


class DTypeType(types.Dummy):
    """An msops dtype as a compile-time constant."""

    def __init__(self, element: Type) -> None:
        self.element = element
        super().__init__(f"dtype({element.name})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, llvm_type(lanes.element, lanes.width))


@register_model(TileType)
class _TileModel(models.StructModel):
    def __init__(self, manager: Any, tile: TileType) -> None:
        members = [("data", PointerType(tile.element)), ("row_step", types.int64), ("step", types.int64)]
        super().__init__(manager, tile, members)


register_model(PointerType)(models.PointerModel)
register_model(DTypeType)(models.OpaqueModel)
typeof_impl.register(Type)(lambda dtype, context: DTypeType(dtype))
lower_constant(DTypeType)(lambda context, builder, numba_type, dtype: context.get_dummy_value())


class _TileMembers(AttributeTemplate):
    key = TileType

    def generic_resolve(self, tile: TileType, name: str) -> Any:
        return target_context.data_model_manager[tile].get_member_fe_type(name)


typing_context.insert_attributes(_TileMembers(typing_context))
lower_getattr_generic(TileType)(
    lambda _, builder, tile, value, name: builder.extract_value(value, Tile._fields.index(name))
)


def _from_numba(numba_type: Any, value: Any) -> Any:
    if isinstance(numba_type, TileType | types.BaseTuple):
        is_tile = isinstance(numba_type, TileType)
        members = (PointerType(numba_type.element), types.int64, types.int64) if is_tile else numba_type.types
        parts = [_from_numba(member, emit.builder().extract_value(value, i)) for i, member in enumerate(members)]
        return Tile(*parts) if is_tile else tuple(parts)
    match types.unliteral(numba_type):
        case LanesType(element=element, width=width):
            return Lanes(value, element, width)
        case PointerType(element=element):
            return Pointer(value, element)
        case DTypeType(element=element):
            return element
        case types.NoneType():
            return None
        case types.Boolean():
            return Lanes(value, bool_)
        case scalar:
            return Lanes(value, dtypes.pytype_to_dtype(scalar.name))


def to_numba(staged_value: Any) -> tuple[Any, Any]:
    """The Numba type and the LLVM value of what a staged function returned."""
    match staged_value:
        case None:
            return types.none, target_context.get_dummy_value()
        case int():
            return types.literal(staged_value), constant(staged_value, int64).value
        case Lanes(value=value, dtype=dtype, width=width):
            return LanesType(dtype, width) if width else _scalar_type(dtype), value
        case Pointer(value=value, dtype=dtype):
            return PointerType(dtype), value
    member_types, values = zip(*[to_numba(member) for member in staged_value], strict=True)
    is_tile = isinstance(staged_value, Tile)
    whole_type = TileType(staged_value.data.dtype) if is_tile else types.Tuple([*map(types.unliteral, member_types)])
    return whole_type, target_context.make_tuple(emit.builder(), whole_type, values)


def declare(
    function: Callable[..., Any], result_type: Callable[[tuple[Any, ...]], Any], lower: Callable[..., Any]
) -> None:
    """Make `function` callable from Numba, with the given rule for its result and the given code generator."""

    class Template(AbstractTemplate):
        key = function
        prefer_literal = True

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return signature(result_type(arguments), *arguments)

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(lower)


def staged(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let Numba code call a Python function over `Lanes`, pointers and tiles. It is an intrinsic, always inlined.

    A parameter annotated `int` takes a compile-time constant, and a returned `int` is one.
    """
    constants = [parameter.annotation in (int, "int") for parameter in inspect.signature(function).parameters.values()]

    def run(builder: Any, argument_types: Sequence[Any], values: Sequence[Any]) -> tuple[Any, Any]:
        with emit.into(builder):
            arguments = [
                numba_type.literal_value if any(constants[i : i + 1]) else _from_numba(numba_type, value)
                for i, (numba_type, value) in enumerate(zip(argument_types, values, strict=True))
            ]
            return to_numba(function(*arguments))

    @functools.cache
    def dry_run(argument_types: tuple[Any, ...]) -> Any:
        llvm_types = [target_context.get_value_type(numba_type) for numba_type in argument_types]
        scrap = ir.Function(ir.Module(), ir.FunctionType(emit.VOID, llvm_types), "scrap")
        return run(ir.IRBuilder(scrap.append_basic_block()), argument_types, scrap.args)[0]

    def result_type(argument_types: tuple[Any, ...]) -> Any:
        if function.__annotations__.get("return", "") in (None, "None"):
            return types.none
        return dry_run(
            tuple(t if any(constants[i : i + 1]) else types.unliteral(t) for i, t in enumerate(argument_types))
        )

    declare(function, result_type, lambda context, builder, call, values: run(builder, call.args, values)[1])
    return function
