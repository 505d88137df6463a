"""The families of statements. Each function adds to a program `b`, and returns the values that later ones may use."""

import dataclasses

from ...ops.arrays import ALL_DTYPES, replaced
from .builder import MAX_SIZE

ARITHMETIC = {"+": "add", "-": "subtract", "*": "multiply"}
BITWISE = {"|": "bitwise_or", "&": "bitwise_and", "^": "bitwise_xor"}
COMPARISONS = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal", "==": "equal", "!=": "not_equal"}

# Elementwise operators


def _second(b, x, kinds):
    """A tensor or a scalar to combine with `x`."""
    if b.fixed.random() < 0.65:
        return b.partner(x, kinds)
    natural = {"b": "bool", "f": "float"}.get(x.dtype.kind, "int")
    return b.scalar(b.fixed.choice([natural, natural, natural, "int", "float" if "f" in kinds else "bool"]))


def _pair(b, kinds, other_kinds=None):
    x = b.operand(kinds)
    pair = x, _second(b, x, other_kinds or kinds)
    return pair if b.fixed.random() < 0.7 else pair[::-1]


def arithmetic(b):
    x, y = _pair(b, "iuf", "biuf")
    sign = b.fixed.choice([*ARITHMETIC, *ARITHMETIC, "/"])
    expression = f"divide({x}, {y})" if sign == "/" else f"apply({ARITHMETIC[sign]!r}, {x}, {y})"
    rebinds = not isinstance(x, str) and b.free.random() < 0.2
    return b.emit(f"@ = {x}\n@ {sign}= {y}" if rebinds else f"{x} {sign} {y}", expression)


def integer_division(b):
    x, y = b.operand("iu"), b.scalar("positive")
    sign, name = b.fixed.choice([("//", "floor_divide"), ("%", "remainder")])
    return b.emit(f"{x} {sign} {y}", f"apply({name!r}, {x}, {y})")


def extreme(b):
    (x, y), name = _pair(b, "iuf"), b.fixed.choice(["maximum", "minimum"])
    return b.emit(f"ops.{name}({x}, {y})", f"extreme({name!r}, {x}, {y})")


def bitwise(b):
    (x, y), sign = _pair(b, "biu"), b.fixed.choice(list(BITWISE))
    return b.emit(f"{x} {sign} {y}", f"apply({BITWISE[sign]!r}, {x}, {y})")


def comparison(b):
    x, sign = b.operand("iuf"), b.fixed.choice(list(COMPARISONS))
    y = _second(b, x, "iuf")
    return b.emit(f"{x} {sign} {y}", f"compare({COMPARISONS[sign]!r}, {x}, {y})")


def logic(b):
    x, name = comparison(b), b.fixed.choice(["logical_and", "logical_or", "logical_not"])
    operands = x if name == "logical_not" else f"{x}, {b.partner(x, 'b')}"
    return b.emit(f"ops.{name}({operands})", f"apply({name!r}, {operands})")


def select(b):
    x = b.operand()
    condition = b.shrunk(comparison(b), x.shape)
    y = b.cast(b.partner(x), x.dtype)
    return b.emit(f"ops.where({condition}, {x}, {y})", f"where({condition}, {x}, {y})")


def exact_function(b):
    options = [("-{}", "negative", "if"), ("abs({})", "abs", "if"), ("{} ** 2", "square", "iuf")]
    code, name, kinds = b.fixed.choice([*options, ("{}.sqrt()", "sqrt", "f"), ("{}.copy()", "copy", "biuf")])
    x = b.operand(kinds)
    return b.emit(code.format(x), f"apply({name!r}, {x})")


def function(b):
    name = b.fixed.choice(["exp", "log", "tanh", "cosh"])
    x = b.operand("biuf" if name == "cosh" else "f")
    return b.emit(f"ops.{name}({x})", f"function({name!r}, {x})")


def smooth_function(b):
    x, name = b.operand("f"), b.fixed.choice(["tanh", "sin", "sigmoid", "gelu", "relu", "square", "silu"])
    return b.emit(f"ops.{name}({x})", f"anything({x})")


def cast(b):
    x = b.operand()
    return b.cast(x, b.fixed.choice([name for name in ALL_DTYPES if name != x.dtype]))


# Views


def _key(b, shape):
    """The text of a basic index into `shape`. Its Ellipsis makes NumPy return a 0-d view rather than a scalar."""

    def entry(n):
        start, stop = sorted(b.free.randint(0, n) for _ in range(2))
        options = [":", ":", "::-1", "::2", "::-3", "1:" if n > 1 else ":", f"{start}:{stop + 1}", f"-{stop + 1}:"]
        return b.free.choice(options + [str(b.free.randrange(-n, n))] * 2 if n else options)

    entries = [entry(n) for n in shape]
    first = b.free.randint(0, len(shape))
    entries[first : b.free.choice([first, b.free.randint(first, len(shape))])] = ["..."]
    if len(shape) < 5 and b.free.random() < 0.2:
        entries.insert(b.free.randint(0, len(entries)), "None")
    return ", ".join(entries)


def subscript(b):
    x = b.operand()
    return b.view(x, f"{x}[{_key(b, x.shape)}]")


def transpose(b):
    x = b.operand()
    order = tuple(b.free.sample(range(x.ndim), x.ndim))
    options = [f"{x}.T", f"{x}.transpose({order})", f"{x}.swapaxes(0, -1)"]
    return b.view(x, b.free.choice(options if x.ndim else options[:1]))


def reshape(b):
    x = b.operand()
    shape, rest = [], x.size
    for _ in range(b.free.randrange(3)):
        shape.append(b.free.choice([n for n in (1, 2, 3, 4, 5, 8, *x.shape) if n and rest % n == 0]))
        rest //= shape[-1]
    shape.insert(b.free.randint(0, len(shape)), b.free.choice([rest, -1]) if rest else 0)
    axis = b.free.randint(-x.ndim - 1, x.ndim)
    options = [(f"{x}.reshape({tuple(shape)})",)] * 4 + [(f"{x}.squeeze()",)]
    return b.view(x, *b.free.choice([*options, (f"{x}.expand_dims({axis})", f"np.expand_dims({x}, {axis})")]))


def broadcast(b):
    x = b.operand()
    shape, size = [], max(x.size, 1)
    for n in (1, *x.shape) if x.ndim < 5 else x.shape:
        factor = b.free.choice([1, 2, 3, 17]) if n == 1 and size * 17 <= MAX_SIZE else 1
        shape.append(n * factor)
        size *= factor
    return dataclasses.replace(b.stretched(x, shape), writable=False)


def concat(b):
    x, axis = b.with_axis(b.operand())
    count = b.fixed.randint(1, 3)
    others = [b.cast(b.choose(recency=1), x.dtype) for _ in range(count)]
    stacks = b.fixed.random() < 0.3
    if x.size * (count + 1) > MAX_SIZE:
        x = b.shrunk(x, [min(n, 9) for n in x.shape])
    lengths = [x.shape[axis] if stacks else b.free.choice([0, 1, *[x.shape[axis]] * 4]) for _ in others]
    parts = [x, *(b.stretched(y, replaced(x.shape, axis, n)) for y, n in zip(others, lengths, strict=True))]
    arguments = f"[{', '.join(map(str, parts))}], {axis}"
    ours, theirs = ("stack", "stack") if stacks else ("concat", "concatenate")
    return b.emit(f"ops.{ours}({arguments})", f"np.{theirs}({arguments})")


# Operators along axes


def reduction(b, names=("sum", "sum", "sum", "mean", "prod", "amax", "amin", "any", "all"), rows=False):
    name = b.fixed.choice(names)
    x, axis = b.with_axis(b.operand({"mean": "f", "any": "b", "all": "b", "sum": "biuf"}.get(name, "iuf")))
    if not rows and b.free.random() < 0.5:
        allowed = [n for n in range(x.ndim) if x.shape[n] or name not in ("amax", "amin")]
        axis = tuple(b.free.sample(allowed, b.free.randint(1, len(allowed))))
        axis = None if len(axis) == x.ndim and b.free.random() < 0.5 else axis
    arguments = f"{x}, {axis}, {rows or b.free.random() < 0.6}"
    rounds = name in ("sum", "mean", "prod") and x.dtype.kind == "f"
    result = b.emit(f"ops.{name}({arguments})", f"reduce({name!r}, {arguments})", rounds=rounds)
    return (x, result) if rows else result


def normalisation(b):
    """A row combined with its own reduction, which can share one pass."""
    x, reduced = reduction(b, ("sum", "mean", "amax"), rows=True)
    reduced = b.cast(reduced, x.dtype)
    sign, name = ("^", "bitwise_xor") if x.dtype.kind == "b" else b.fixed.choice(list(ARITHMETIC.items()))
    return reduced, b.emit(f"{x} {sign} {reduced}", f"apply({name!r}, {x}, {reduced})")


def siblings(b):
    """Two reductions over the same axes of values that may differ in layout, which can share one loop."""
    x, axis = b.with_axis(b.operand("f" if b.smooth else "iuf"))
    y, others = b.tensor(x.shape, x.dtype), [n for n, length in enumerate(x.shape) if length and n != axis % x.ndim]
    axes = (axis, *b.free.sample(others, b.free.choice([0, 0, min(len(others), 1)])))
    x = b.emit(f"{x} + {x}", f"apply('add', {x}, {x})")
    y = b.emit(f"{y} * {x}", f"apply('multiply', {y}, {x})")
    totals, keep = [], b.free.random() < 0.7
    for value, name in ((x, b.fixed.choice(["sum", "amax"])), (y, b.fixed.choice(["sum", "amin"]))):
        arguments, rounds = f"{value}, {axes}, {keep}", name == "sum" and x.dtype.kind == "f"
        totals.append(b.emit(f"ops.{name}({arguments})", f"reduce({name!r}, {arguments})", rounds=rounds))
    if b.fixed.random() < 0.5:
        return totals
    return b.emit(f"{totals[0]} - {totals[1]}", f"apply('subtract', {totals[0]}, {totals[1]})")


def smooth_reduction(b):
    return normalisation(b) if b.fixed.random() < 0.4 else reduction(b, ("sum", "mean", "amax"))


def position(b):
    x, axis = b.with_axis(b.operand("iuf"))
    name, arguments = b.fixed.choice(["max", "min"]), f"{x}, {axis}, {b.free.random() < 0.5}"
    if b.fixed.random() < 0.5:
        return b.emit(f"ops.{name}({arguments})", f"with_index({name!r}, {arguments})")
    return b.emit(f"ops.arg{name}({arguments})", f"reduce('arg{name}', {arguments})")


def softmax(b):
    (x, axis), log = b.with_axis(b.operand("f")), b.fixed.random() < 0.3
    return b.emit(f"ops.{'log_' * log}softmax({x}, {axis})", f"softmax({x}, {axis}, {log})", rounds=True)


def gather(b):
    x, axis = b.with_axis(b.operand("iuf"))
    length = x.shape[axis]
    if b.fixed.random() < 0.3:
        index = b.emit(f"ops.argmax({x}, {axis}, True)", f"reduce('argmax', {x}, {axis}, True)")
    else:
        shape = [b.free.choice([n, n, n, (n + 1) // 2]) for n in x.shape]
        index = b.index(replaced(shape, axis, b.free.choice([length, b.free.randint(1, length + 1)])), length)
    return b.emit(f"ops.gather_d({x}, {axis}, {index})", f"gather({x}, {axis}, {index})")


def kth_value(b):
    x, axis = b.with_axis(b.operand("iuf"))
    arguments = f"{x}, {b.free.randint(1, x.shape[axis])}, {axis}, {b.free.random() < 0.5}"
    return b.emit(f"ops.kthvalue({arguments})", f"kth_value({arguments})")


def _fill_arguments(b, x):
    x, axis = b.with_axis(x)
    index = b.index((b.free.choice([0, 1, 2, 3, x.shape[axis]]),), x.shape[axis])
    return x, f"{axis}, {index}, {b.scalar('positive')}"


def index_fill(b):
    x, arguments = _fill_arguments(b, b.operand())
    return b.emit(f"{x}.index_fill({arguments})", f"index_fill({x}, {arguments})")


# Writes


def set_item(b):
    x = b.target()
    key = _key(b, x.shape)
    part = b.view(x, f"{x}[{key}]")
    style = b.fixed.choice(["scalar", "tensor", "tensor", "augmented", "numpy"])
    if style in ("scalar", "numpy"):
        value = b.scalar({"b": "bool", "f": "float"}.get(x.dtype.kind, "positive"))
    else:
        value = b.shrunk(b.cast(b.operand(), x.dtype), part.shape)
    code = f"{x}{'.asnumpy()' * (style == 'numpy')}[{key}] = {value}"
    if style == "augmented":
        sign, name = ("|", "bitwise_or") if x.dtype.kind == "b" else ("+", "add")
        code, value = f"{x}[{key}] {sign}= {value}", f"apply({name!r}, {part}, {value})"
    b.write(x, code, f"updated({x}, np.s_[{key}], {value})")
    return part


def fill_in_place(b):
    x, arguments = _fill_arguments(b, b.target())
    b.write(x, f"{x}.index_fill_({arguments})", f"index_fill({x}, {arguments})")
    return ()


def out(b):
    target = b.target()
    x = b.stretched(b.cast(b.operand(), target.dtype), target.shape)
    if target.dtype.kind == "f":
        b.write(target, f"ops.cosh({x}, out={target})", f"function('cosh', {x})")
    else:
        y = b.shrunk(b.cast(b.operand(), target.dtype), target.shape)
        b.write(target, f"ops.bitwise_or({x}, {y}, out={target})", f"apply('bitwise_or', {x}, {y})")
    return ()


def parameter(b):
    w = b.parameter()
    return b.view(w, f"{w}[{_key(b, w.shape)}]") if b.fixed.random() < 0.5 else ()


def assign(b):
    x = b.operand()
    w = b.parameter()
    x = b.stretched(b.cast(x, w.dtype), w.shape)
    style = b.fixed.choice(["function", "attribute", "attribute" if w.dtype.kind == "b" else "augmented"])
    b.pool.append(w)  # so that the next statements tend to read it
    if style == "function":
        return b.emit(f"ops.assign({w}, {x})", f"{x}.copy()", writes=w)
    if style == "attribute":
        b.write(w, f"self.{w} = {x}.astype({x}.dtype)", f"{x}.copy()")  # a bare Parameter would replace `w`
    else:
        b.write(w, f"self.{w} += {x}", f"apply('add', {w}, {x})")
    return ()


# Python


def _count(b):
    """A 0-d tensor from 0 to 3 that depends on the data."""
    mask = comparison(b)
    count = b.emit(f"{mask}.sum()", f"reduce('sum', {mask}, None, False)")
    return b.emit(f"{count} & 3", f"apply('bitwise_and', {count}, 3)")


def branch(b):
    count, (x, y) = _count(b), _pair(b, "iuf")
    then, otherwise = b.fixed.sample(list(ARITHMETIC), 2)
    code = f"if {count} > 1:\n    @ = {x} {then} {y}\nelse:\n    @ = {x} {otherwise} {y}"
    return b.emit(code, f"apply({ARITHMETIC[then]!r} if {count} > 1 else {ARITHMETIC[otherwise]!r}, {x}, {y})")


def conditional_write(b):
    count = _count(b)
    results = b.fixed.choice([set_item, fill_in_place, out])(b)
    last = b.statements.pop()
    expression = f"({last.model}) if {count} > 1 else {last.targets[0]}.copy()"
    b.statements.append(dataclasses.replace(last, code=f"if {count} > 1:\n    {last.code}", model=expression))
    return results


def loop(b):
    count, x, sign = _count(b), b.operand("iuf"), b.fixed.choice(list(ARITHMETIC))
    y = _second(b, x, "iuf")
    code = f"@, left = {x} {sign} {y}, {count}\nwhile left > 0:\n    @ = @ {sign} {y}\n    left -= 1"
    return b.emit(code, f"repeat({count} + 1, {ARITHMETIC[sign]!r}, {x}, {y})")


def read(b):
    x = b.operand("iuf")
    if b.fixed.random() < 0.5:
        return b.emit(f"Tensor({x}.asnumpy())", f"{x}.copy()")
    count = _count(b)
    return b.emit(f"{x} + {count}.item()", f"apply('add', {x}, {count}.item())")


def repeated(b):
    """The same work twice. The two results must not share memory."""
    first = b.fixed.choice([arithmetic, function, reduction])(b)
    last = b.statements[-1]
    return first, b.emit(last.code.replace(first.name, "@"), last.model, rounds=last.rounds)


ELEMENTWISE = {arithmetic: 10, integer_division: 1, extreme: 2, bitwise: 2, comparison: 1, logic: 1, select: 2,
               exact_function: 3, function: 3, cast: 2, repeated: 1}  # fmt: skip
VIEWS = {subscript: 4, transpose: 3, reshape: 3, broadcast: 1, concat: 2}
ALONG_AXES = {reduction: 5, normalisation: 3, siblings: 5, position: 2, softmax: 2, gather: 2, kth_value: 2,
              index_fill: 2}  # fmt: skip
WRITES = {set_item: 5, fill_in_place: 2, out: 2}
STATE = {parameter: 5, assign: 12}
PYTHON = {branch: 3, conditional_write: 3, loop: 2, read: 4}
