"""Compiling users' functions, with all of Numba, for our kernels and plans to call."""

from __future__ import annotations

import contextlib
import re
import threading
import types
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba.core.errors import NumbaError

from msops import dtype as dtypes
from msops.dtype import Type, float32, float64
from msops.kernels.exclusive import compiling
from msops.kernels.jit import emit, maths
from msops.kernels.jit.contexts import target_context
from msops.kernels.jit.lanes import Lanes, llvm_type
from msops.kernels.loader import Kernel
from msops.kernels.user import UserFunction, is_from_library, names_in, plain_function

_KEPT_OPTIONS = ("boundscheck", "error_model", "fastmath", "parallel")
# The C library's versions of these work on one element at a time, and would keep a kernel from being vectorised.
_OWN_MATHS = ("cosh", "erf", "exp", "expm1", "log", "log1p", "sinh", "tanh")
_LIBRARY_CALL = re.compile(r"@(?:llvm\.({0})\.f(?:32|64)|({0})f?)\(".format("|".join(_OWN_MATHS)))


def _frozen(thing: Any, names: Sequence[str], options: dict[str, Any], done: dict[int, Any]) -> Any:
    """A copy for Numba in which every helper is compiled afresh, so that none holds the values of an earlier time."""
    function = plain_function(thing)
    if is_from_library(function):
        return thing
    if id(thing) in done:
        return done[id(thing)]
    if isinstance(thing, types.ModuleType):
        module = types.ModuleType(thing.__name__)
        inner = {**done, id(thing): module}
        vars(module).update({n: _frozen(vars(thing)[n], names, options, inner) for n in names if n in vars(thing)})
        return module
    if not isinstance(function, types.FunctionType):
        return thing
    own = {
        key: value
        for key, value in getattr(thing, "targetoptions", {}).items()
        if key in _KEPT_OPTIONS and value is not None
    }
    scope, cells = {"__name__": function.__module__}, tuple(types.CellType() for _ in function.__closure__ or ())
    twin = types.FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)
    compiled = done[id(thing)] = numba.njit(twin, locals=getattr(thing, "locals", {}), **{**options, **own})
    names = [*names_in(function.__code__)]
    scope.update(
        {n: _frozen(function.__globals__[n], names, options, done) for n in names if n in function.__globals__}
    )
    for cell, original in zip(cells, function.__closure__ or (), strict=True):
        cell.cell_contents = _frozen(original.cell_contents, names, options, done)
    if _has_fixed_signatures(thing):  # they convert the arguments and the result
        for signature in thing.nopython_signatures:
            compiled.compile(signature)
        compiled.disable_compile()
    return compiled


def _has_fixed_signatures(function: Any) -> bool:
    return not getattr(function, "_can_compile", True)


@contextlib.contextmanager
def _compiling(user: UserFunction, argument_types: tuple[Any, ...], **options: Any) -> Iterator[Any]:
    with compiling():
        options = {"boundscheck": True, **options}
        try:
            dispatcher = _frozen(user.function, (), options, {})
            if _has_fixed_signatures(dispatcher):
                names = ", ".join(f"a{i}" for i in range(len(argument_types)))
                dispatcher = numba.njit(eval(f"lambda {names}: function({names})", {"function": dispatcher}), **options)
            dispatcher.compile(argument_types)
        except (NumbaError, NotImplementedError) as error:
            raise TypeError(
                f"For '{user.title}', Numba cannot compile the function for {argument_types}: {error}"
            ) from None
        dispatcher.disable_compile()
        yield dispatcher


class ScalarCode(NamedTuple):
    descriptor: Any
    result: Type
    text: str

    def call(self, arguments: Sequence[Lanes]) -> Lanes:
        call = self.descriptor.restype(*self.descriptor.argtypes)
        values = [x.value for x in arguments]
        return Lanes(
            target_context.call_internal_no_propagate(emit.builder(), self.descriptor, call, values)[1], self.result
        )


def scalar_code(user: UserFunction, dtype: Type, count: int) -> ScalarCode:
    """The function for `count` arguments of one dtype."""
    if dtype not in user.compiled:
        argument_types = (numba.from_dtype(dtype.numpy),) * count
        with _compiling(
            user, argument_types, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
        ) as dispatcher:
            compiled = dispatcher.overloads[argument_types]
            returned = numba.types.unliteral(compiled.signature.return_type)
            if not isinstance(returned, numba.types.Boolean | numba.types.Integer | numba.types.Float):
                raise TypeError(
                    f"For '{user.title}', the function must return one real number, but returns {returned}."
                )
            body = str(compiled.library.get_function(compiled.fndesc.mangled_name))
            if set(re.findall(r"\bret i32 ([^,\s]+)", body)) != {"0"}:
                raise TypeError(
                    f"For '{user.title}', a scalar function must not be able to raise an exception, as `raise`, "
                    "`assert` and indexing by a variable can. Use `kernel_op` for that."
                )
            text = compiled.library.get_llvm_str()
        user.compiled[dtype] = ScalarCode(compiled.fndesc, dtypes.pytype_to_dtype(returned.name), text)
    return user.compiled[dtype]


def module_texts(user: UserFunction) -> list[str]:
    """The modules that a kernel which calls the function needs, with our own maths in place of the C library's."""
    own = ir.Module()

    def rename(call: re.Match[str]) -> str:
        name, dtype = call[1] or call[2], float32 if call[0].endswith(("32(", f"{call[2]}f(")) else float64
        symbol = f"{user.name}.{name}.{dtype.name}.{'intrinsic' if call[1] else 'library'}"
        if symbol not in own.globals:
            function = ir.Function(own, ir.FunctionType(llvm_type(dtype), [llvm_type(dtype)]), symbol)
            function.attributes.add("alwaysinline")
            builder = ir.IRBuilder(function.append_basic_block())
            with emit.into(builder):
                builder.ret(getattr(maths, name)(Lanes(function.args[0], dtype)).value)
        return f"@{symbol}("

    return [*[_LIBRARY_CALL.sub(rename, code.text) for code in user.compiled.values()], str(own)]


_ENTRY = """\
def entry(addresses, numbers, rows, columns):
    return run(addresses, numbers)


@numba.njit  # object mode does not work inside a cfunc
def run(addresses, numbers):
    {unpack}
    try:
        {clear}
        kernel({names})
        return 0
    except Exception:
        pass
    {clear}
    with objmode():
        keep_error(kernel, {names})
    return address_of(addresses)
"""

failure = threading.local()


def _keep_error(kernel: Any, *arguments: Any) -> None:
    """Compiled code can catch an exception but not look at it, so the kernel runs once more from Python."""
    failure.error = RuntimeError, "an exception"
    try:
        kernel(*arguments)
    except Exception as error:
        failure.error = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins"), repr(error)


@numba.extending.intrinsic
def _address_of(context: Any, pointer: Any) -> Any:
    return numba.int64(pointer), lambda context, builder, call, values: builder.ptrtoint(values[0], emit.I64)


def whole_kernel(user: UserFunction, operands: tuple[tuple[Type, int | None], ...], results: int) -> Kernel:
    """A kernel that calls the function on C-ordered arrays, whose sizes are its integers.

    `operands` has the dtype and the rank (None for a scalar) of each argument. The last few are the results.
    """
    if operands not in user.compiled:
        argument_types, lines, at = [], [], 2 * len(operands)
        for i, (dtype, rank) in enumerate(operands):
            element, sizes = (
                numba.from_dtype(dtype.numpy),
                "".join(f"numbers[{at + axis}], " for axis in range(rank or 0)),
            )
            is_input = i < len(operands) - results and not _has_fixed_signatures(user.function)
            argument_types.append(element if rank is None else numba.types.Array(element, rank, "C", readonly=is_input))
            lines.append(
                f"a{i} = carray(addresses[{i}], ({sizes}), numba.{element.name})" + ("[()]" if rank is None else "")
            )
            at += rank or 0
        names = [f"a{i}" for i in range(len(operands))]
        clear = "; ".join(
            f"{name}.reshape(-1)[:] = 0" for name in names[-results:]
        )  # so that nothing old shows through
        source = _ENTRY.format(unpack="\n    ".join(lines), names=", ".join(names), clear=clear)
        with _compiling(user, tuple(argument_types)) as dispatcher:
            scope = {"numba": numba, "carray": numba.carray, "objmode": numba.objmode, "address_of": _address_of}
            scope |= {"kernel": dispatcher, "keep_error": _keep_error}
            exec(source, scope)
            pointer, word = numba.types.CPointer, numba.int64
            entry = numba.cfunc(word(pointer(numba.types.voidptr), pointer(word), word, word))(scope["entry"])
        user.compiled[operands] = entry, Kernel("user", user.title, None, address=entry.address)
    return user.compiled[operands][1]
