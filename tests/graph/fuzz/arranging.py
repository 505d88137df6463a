"""Statements that sort, scan, gather, scatter, pad, repeat, cut and create."""

from ...ops.arrays import replaced
from .builder import MAX_SIZE


def _small(b, x, factor):
    """`x`, or a part of it that may grow by `factor`."""
    return x if x.size * factor <= MAX_SIZE else b.shrunk(x, [min(n, 9 if x.ndim > 2 else 100) for n in x.shape])


def scan(b):
    x, axis = b.with_axis(b.operand("f" if b.smooth else "iuf"))
    return b.emit(f"ops.CumSum()({x}, {axis})", f"running_sum({x}, {axis})", rounds=x.dtype.kind == "f")


def sort(b):
    x, axis = b.with_axis(b.operand("iuf"))
    arguments = f"{x}, {axis}, {b.fixed.random() < 0.5}"
    return b.emit(f"ops.sort({arguments})", f"ordered({arguments})")


def top(b):
    x, axis = b.with_axis(b.operand("iuf"))
    count, largest = min(b.free.choice([1, 2, 5, 20, 100, 5000]), x.shape[axis]), b.fixed.random() < 0.7
    return b.emit(f"ops.topk({x}, {count}, {axis}, {largest})", f"ordered({x}, {axis}, {largest}, {count})")


def take(b):
    x, axis = b.with_axis(_small(b, b.operand(), 6))
    length = x.shape[axis]
    index = b.index(b.free.choice([(), (0,), (1,), (length,), (2 * length,), (2, 3)][: 5 + (x.ndim < 5)]), length)
    return b.emit(f"ops.gather({x}, {index}, {axis})", f"np.asarray({x}.take({index}, {axis}))")


def take_pairs(b):
    x = b.with_rank(_small(b, b.operand(), 5), 2)
    x = b.stretched(x, [max(n, 1) for n in x.shape])
    count = b.free.choice([1, 3, min(5 * x.shape[0] * x.shape[1], 300)])
    key = f"{b.index((count,), x.shape[0])}, {b.free.choice(['', '..., '] if x.size < 999 else [''])}"
    key += b.index(b.free.choice([(count,), (1,)]), min(x.shape[1], x.shape[-1])).name
    return b.emit(f"{x}[{key}]", f"{x}[{key}]")


def scatter(b):
    (x, axis), adds = b.with_axis(b.operand("iuf")), b.fixed.random() < 0.6 or b.smooth
    index = b.index(replaced(x.shape, axis, b.free.choice([1, x.shape[axis], (x.shape[axis] + 1) // 2])), x.shape[axis])
    updates = b.like(x, index.shape)
    code = f"ops.tensor_scatter_elements({x}, {index}, {updates}, {axis}, {'add' if adds else 'none'!r})"
    return b.emit(
        code, f"scattered({x}, along({index}, {axis}), {updates}, {adds})", rounds=adds and x.dtype.kind == "f"
    )


def _rows(b, x):
    """An index of some rows of `x`, and new values for them."""
    index = b.index((b.free.choice([1, 3, x.shape[0]]) if x.shape[0] else 0,), x.shape[0])
    return index, b.like(x, (*index.shape, *x.shape[1:]))


def scatter_rows(b):
    x, adds = b.with_rank(_small(b, b.operand("iuf"), 3), 1), b.fixed.random() < 0.6 or b.smooth
    index, updates = _rows(b, x)
    code = (
        f"ops.tensor_scatter_{'add' if adds else 'update'}({x}, ({index} % {max(x.shape[0], 1)})[:, None], {updates})"
    )
    return b.emit(code, f"scattered({x}, ({index},), {updates}, {adds})", rounds=adds and x.dtype.kind == "f")


def set_rows(b):
    x = b.with_rank(_small(b, b.parameter() if b.fixed.random() < 0.4 else b.target(), 3), 1)
    index, updates = _rows(b, x)
    b.write(x, f"{x}[{index}] = {updates}", f"scattered({x}, ({index},), {updates}, False)")
    return x


def pad(b):
    x = b.with_rank(_small(b, b.operand(), 8), 1)
    pads = tuple((b.free.choice([0, 0, 1, 3]), b.free.choice([0, 1, 2])) if n < 3 else (0, 0) for n in range(x.ndim))[
        ::-1
    ]
    return b.emit(f"ops.Pad({pads})({x})", f"np.pad({x}, {pads})")


def mirror(b):
    x = b.with_rank(_small(b, b.operand(), 8), 1)
    pads = tuple(tuple(b.free.randint(0, min(max(n - 1, 0), 3)) for _ in range(2)) for n in x.shape)
    mode = b.free.choice(["reflect", "symmetric", "edge", "wrap"])
    return b.emit(f"mnp.pad({x}, {pads}, {mode!r})", f"np.pad({x}, {pads}, {mode!r})")


def tile(b):
    x, axis = b.with_axis(_small(b, b.operand(), 6))
    counts = replaced(replaced([1] * x.ndim, b.free.randrange(x.ndim), 2), axis, b.free.choice([1, 2, 3]))
    if b.fixed.random() < 0.4:
        return b.emit(f"ops.repeat_interleave({x}, {counts[axis]}, {axis})", f"{x}.repeat({counts[axis]}, {axis})")
    return b.emit(f"ops.tile({x}, {tuple(counts)})", f"np.tile({x}, {tuple(counts)})")


def roll(b):
    (x, axis), shift = b.with_axis(b.operand()), b.free.randint(-20, 20)
    return b.emit(f"ops.roll({x}, {shift}, {axis})", f"np.roll({x}, {shift}, {axis})")


def split(b):
    """The parts are copied, so it does not matter whether they are views."""
    x, axis = b.with_axis(b.operand())
    first = b.free.choice([x.shape[axis] // 2, b.free.randint(0, x.shape[axis])])
    code = f"[part.copy() for part in ops.split({x}, [{first}, {x.shape[axis] - first}], {axis})]"
    return b.emit(code, f"tuple(part.copy() for part in np.split({x}, [{first}], {axis}))")


def triangle(b):
    x, name = b.with_rank(b.operand(), 2), b.fixed.choice(["tril", "triu"])
    arguments = f"{x}, {b.free.choice([0, 0, 1, -1, b.free.randint(-40, 40)])}"
    return b.emit(f"ops.{name}({arguments})", f"np.{name}({arguments})")


def creation(b):
    x, style = b.with_rank(b.operand("f"), 2), b.fixed.choice(["ones", "arange", "eye", "one_hot"])
    (rows, columns), dtype = x.shape[-2:], f"ms.{x.dtype}"
    index = b.index(x.shape[:-1], columns) if style == "one_hot" else None
    code, expression = {
        "ones": (f"ops.ones({x.shape}, {dtype})", f"np.ones({x.shape})"),
        "arange": (f"ops.arange({columns}).astype({dtype})", f"np.arange({columns})"),
        "eye": (f"ops.eye({rows}, {columns}, {dtype})", f"np.eye({rows}, {columns})"),
        "one_hot": (f"ops.one_hot({index}, {columns}).astype({dtype})", f"{index}[..., None] == np.arange({columns})"),
    }[style]
    made = b.emit(code, f"({expression}).astype(np.{x.dtype})")
    return made, b.emit(f"{x} + {made}", f"apply('add', {x}, {made})")


ARRANGING = {scan: 4, sort: 3, top: 3, take: 4, take_pairs: 2, scatter: 3, scatter_rows: 3, pad: 4, mirror: 2, tile: 4,
             roll: 2, split: 4, triangle: 2, creation: 4}  # fmt: skip
INDEXED_WRITES = {set_rows: 4}
