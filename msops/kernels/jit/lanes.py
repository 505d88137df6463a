"""Typed values for staged code. The same code works on one value or on a vector of any width.

Constants take the type of the value that they meet and nothing widens by itself, unlike in Numba, where
`float32 * 0.5` is a float64 and every integer becomes an int64.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from msops import dtype as dtypes
from msops.dtype import Type, bool_, float16, float32, float64, int64
from msops.kernels.jit import emit
from msops.kernels.jit.emit import I1, I32
from msops.kernels.target import register_width, target


def llvm_type(dtype: Type, width: int = 0) -> Any:
    """float16 is carried as its bits, because few CPUs can compute with it."""
    element = {bool_: I1, float32: ir.FloatType(), float64: ir.DoubleType()}.get(dtype) or ir.IntType(
        8 * dtype.itemsize
    )
    return ir.VectorType(element, width) if width else element


def _binary(signed: str, unsigned: str, floating: str, swap: bool = False) -> Callable[[Lanes, Any], Lanes]:
    def method(self: Lanes, other: Any) -> Lanes:
        a, b = unify(other, self) if swap else unify(self, other)
        instruction = {"i": signed, "f": floating}.get(a.dtype.kind, unsigned)
        return a.holding(getattr(emit.builder(), instruction)(a.value, b.value))

    return method


def _comparison(symbol: str) -> Callable[[Lanes, Any], Lanes]:
    floating = "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"

    def method(self: Lanes, other: Any) -> Lanes:
        a, b = unify(self, other)
        instruction = {"i": "icmp_signed", "f": floating}.get(a.dtype.kind, "icmp_unsigned")
        return Lanes(getattr(emit.builder(), instruction)(symbol, a.value, b.value), bool_, a.width)

    return method


class Lanes:
    """`width` values of one dtype in registers. A width of 0 is a plain scalar."""

    __slots__ = ("dtype", "value", "width")

    def __init__(self, value: Any, dtype: Type, width: int = 0) -> None:
        self.value = value
        self.dtype = dtype
        self.width = width

    def holding(self, value: Any) -> Lanes:
        return Lanes(value, self.dtype, self.width)

    def view(self, dtype: Type) -> Lanes:
        """The same bits as another dtype."""
        width = self.width * self.dtype.itemsize // dtype.itemsize
        return Lanes(emit.builder().bitcast(self.value, llvm_type(dtype, width)), dtype, width)

    def bits(self) -> Lanes:
        return self.view(dtypes.bits_of(self.dtype))

    def to(self, dtype: Type) -> Lanes:
        """Convert as the hardware does. `casts.cast` adds float16 and floats that do not fit an integer."""
        source = self.dtype
        if source is dtype:
            return self
        if dtype is bool_:
            return self.differs(0)
        if source.kind == "f":
            floating = "fpext" if dtype.itemsize > source.itemsize else "fptrunc"
            instruction = {"f": floating, "i": "fptosi", "u": "fptoui"}[dtype.kind]
        elif dtype.kind == "f":
            instruction = "sitofp" if source.kind == "i" else "uitofp"
        else:
            instruction = "trunc" if dtype.itemsize < source.itemsize else "sext" if source.kind == "i" else "zext"
        return Lanes(getattr(emit.builder(), instruction)(self.value, llvm_type(dtype, self.width)), dtype, self.width)

    def __getitem__(self, lane: int) -> Lanes:
        return Lanes(emit.builder().extract_element(self.value, I32(lane)), self.dtype)

    def at(self, lane: Lanes) -> Lanes:
        """A lane that is chosen at run time. A scalar is its own lane 0."""
        return Lanes(emit.builder().extract_element(self.value, lane.value), self.dtype) if self.width else self

    def replacing(self, lane: Lanes, scalar: Lanes) -> Lanes:
        return (
            self.holding(emit.builder().insert_element(self.value, scalar.value, lane.value)) if self.width else scalar
        )

    def split(self, width: int) -> list[Lanes]:
        """Vectors of so many lanes each."""
        picks = [emit.indices(range(start, start + width)) for start in range(0, self.width, width)]
        return [Lanes(emit.builder().shuffle_vector(self.value, self.value, pick), self.dtype, width) for pick in picks]

    def __bool__(self) -> bool:
        raise TypeError("Lanes have no value at compile time: use `where` or `choose`.")

    def __neg__(self) -> Lanes:
        return self.holding(emit.builder().fneg(self.value)) if self.dtype.kind == "f" else 0 - self

    def __abs__(self) -> Lanes:
        return intrinsic("fabs", self) if self.dtype.kind == "f" else where(self < 0, -self, self)

    def __invert__(self) -> Lanes:
        return self ^ -1

    __add__ = __radd__ = _binary("add", "add", "fadd")
    __mul__ = __rmul__ = _binary("mul", "mul", "fmul")
    __sub__ = _binary("sub", "sub", "fsub")
    __rsub__ = _binary("sub", "sub", "fsub", swap=True)
    __truediv__ = _binary("sdiv", "udiv", "fdiv")  # integers truncate, as in C
    __rtruediv__ = _binary("sdiv", "udiv", "fdiv", swap=True)
    __mod__ = _binary("srem", "urem", "frem")
    __and__ = __rand__ = _binary("and_", "and_", "")
    __or__ = __ror__ = _binary("or_", "or_", "")
    __xor__ = _binary("xor", "xor", "")
    __lshift__ = _binary("shl", "shl", "")
    __rshift__ = _binary("ashr", "lshr", "")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")

    # `==` and `!=` keep their usual meaning: type checkers and containers take them to give a bool.
    equals = _comparison("==")
    differs = _comparison("!=")


class Pieces(Lanes):
    """A vector of 2, 4, 8... pieces. If only those are used, the optimiser drops the code that joins them.

    float16 is converted from and to half a register. Left to itself, LLVM would join and split those at every step.
    """

    __slots__ = ("pieces",)

    def __init__(self, pieces: list[Lanes]) -> None:
        values, width = [piece.value for piece in pieces], pieces[0].width
        while len(values) > 1:
            pairs, width = zip(values[::2], values[1::2], strict=True), 2 * width
            values = [emit.builder().shuffle_vector(a, b, emit.indices(range(width))) for a, b in pairs]
        super().__init__(values[0], pieces[0].dtype, width)
        self.pieces = pieces

    def split(self, width: int) -> list[Lanes]:
        return self.pieces if width == self.pieces[0].width else super().split(width)


def half_piece_width(width: int) -> int:
    """How wide the `Pieces` of so many lanes of float16 should be, or 0 if they should stay whole."""
    piece = register_width(float32)
    return piece if target().converts_half and width > piece and width.bit_count() == 1 else 0


def constant(value: float | Sequence[float], dtype: Type, width: int = 0) -> Lanes:
    """One value in every lane, or a value for each lane."""
    element = llvm_type(dtype)
    number: Callable[[Any], float] = float if dtype in (float32, float64) else lambda n: int(n) % (1 << element.width)
    if isinstance(value, Sequence):
        return Lanes(llvm_type(dtype, len(value))([element(number(n)) for n in value]), dtype, len(value))
    if not width:
        return Lanes(element(number(value)), dtype)
    # The `splat` form keeps the text of the module, and so the compile time, independent of the width.
    vector = ir.FormattedConstant(llvm_type(dtype, width), "")
    vector.constant = f"splat ({element(number(value))})"
    return Lanes(vector, dtype, width)


def iota(dtype: Type, width: int) -> Lanes:
    return constant(range(width), dtype)


def splat(x: Lanes, width: int) -> Lanes:
    if x.width == width:
        return x
    vector = llvm_type(x.dtype, width)
    first = emit.builder().insert_element(vector(ir.Undefined), x.value, I32(0))
    everywhere = ir.Constant(ir.VectorType(I32, width), None)
    return Lanes(emit.builder().shuffle_vector(first, vector(ir.Undefined), everywhere), x.dtype, width)


def vector_of(scalars: Sequence[Lanes]) -> Lanes:
    value = llvm_type(scalars[0].dtype, len(scalars))(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        value = emit.builder().insert_element(value, scalar.value, I32(lane))
    return Lanes(value, scalars[0].dtype, len(scalars))


def unify(*operands: Any) -> list[Lanes]:
    """Give scalars and constants the dtype and width of the vectors among them, or else of the widest scalar."""
    staged = [x for x in operands if isinstance(x, Lanes)]
    model = max(staged, key=lambda x: (x.width, x.dtype.itemsize), default=None)
    dtype, width = (int64, 0) if model is None else (model.dtype, model.width)
    return [splat(x.to(dtype), width) if isinstance(x, Lanes) else constant(x, dtype, width) for x in operands]


def where(condition: Lanes, if_true: Any, if_false: Any) -> Lanes:
    a, b = unify(if_true, if_false)
    width = a.width or condition.width
    return Lanes(emit.builder().select(condition.value, splat(a, width).value, splat(b, width).value), a.dtype, width)


def choose(condition: Lanes, if_true: Callable[[], Lanes], if_false: Callable[[], Lanes]) -> Lanes:
    """`where` as a branch on a scalar: only one side runs."""
    builder, piece = emit.builder(), 0
    outcomes: list[tuple[list[Lanes], Any]] = []
    with builder.if_else(condition.value) as branches:
        for branch, compute in zip(branches, (if_true, if_false), strict=True):
            with branch:
                outcome = compute()
                if isinstance(outcome, Pieces) and not outcomes:
                    piece = outcome.pieces[0].width
                outcomes.append((outcome.split(piece) if piece else [outcome], builder.block))
    merged = [x.holding(builder.phi(x.value.type)) for x in outcomes[0][0]]
    for pieces, block in outcomes:
        for whole, x in zip(merged, pieces, strict=True):
            whole.value.add_incoming(x.value, block)
    return Pieces(merged) if piece else merged[0]


def intrinsic(name: str, *operands: Any) -> Lanes:
    """An LLVM intrinsic whose operands and result all have one type."""
    lanes = unify(*operands)
    kind = lanes[0].value.type
    return lanes[0].holding(emit.call(f"llvm.{name}.{emit.suffix(kind)}", kind, *[x.value for x in lanes]))


def lesser(a: Any, b: Any) -> Lanes:
    """`a` if it is less than `b`, else `b`. So a NaN in `b` comes through, in one instruction."""
    a, b = unify(a, b)
    return where(a < b, a, b)


def greater(a: Any, b: Any) -> Lanes:
    a, b = unify(a, b)
    return where(a > b, a, b)


def fma(a: Any, b: Any, c: Any) -> Lanes:
    """`a * b + c`, rounded once where the CPU can."""
    a, b, c = unify(a, b, c)
    assert a.dtype is not float16
    return intrinsic("fma", a, b, c) if target().fma else a * b + c


def mask_bits(mask: Lanes) -> Lanes:
    """Bit i is lane i of a mask of at most 64 lanes."""
    packed = emit.builder().bitcast(mask.value, ir.IntType(mask.width))
    return Lanes(emit.builder().zext(packed, emit.I64), int64)


def count_true(mask: Lanes) -> Lanes:
    return intrinsic("ctpop", mask_bits(mask))


def any_true(mask: Lanes) -> Lanes:
    return across("or", mask)


def across(operation: str, x: Lanes) -> Lanes:
    """Combine the lanes of an integer vector: `add`, `and`, `or`, `smax` and so on."""
    name = f"llvm.vector.reduce.{operation}.{emit.suffix(x.value.type)}"
    return Lanes(emit.call(name, llvm_type(x.dtype), x.value), x.dtype)


def anywhere(mask: Lanes) -> Lanes:
    """`any_true` for code that also runs on scalars."""
    return any_true(mask) if mask.width else mask


def repeat_while(
    condition: Callable[..., Lanes], step: Callable[..., Sequence[Lanes]], *start: Lanes
) -> Sequence[Lanes]:
    """Replace the state by `step(*state)` for as long as `condition(*state)` holds in any lane."""
    builder = emit.builder()
    before = builder.block
    test, body, after = (builder.append_basic_block(name) for name in ("test", "body", "after"))
    builder.branch(test)
    builder.position_at_end(test)
    state = [x.holding(builder.phi(x.value.type)) for x in start]
    builder.cbranch(anywhere(condition(*state)).value, body, after)
    builder.position_at_end(body)
    for current, first, following in zip(state, start, step(*state), strict=True):
        current.value.add_incoming(first.value, before)
        current.value.add_incoming(following.value, builder.block)
    builder.branch(test)
    builder.position_at_end(after)
    return state


def count_up(
    start: Any, stop: Any, step: int, body: Callable[..., Sequence[Lanes] | None], *state: Lanes
) -> Sequence[Lanes]:
    """For each `i` of `range(start, stop, step)`, replace the state by `body(i, *state)`. It stays in registers."""
    first, end = unify(start, stop)
    return repeat_while(lambda i, *_: i < end, lambda i, *now: [i + step, *(body(i, *now) or ())], first, *state)[1:]
