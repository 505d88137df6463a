"""A program under construction, and its source.

A kernel is compiled for each new structure, while sizes, axes and data are free. So `INSTANCES` neighbouring seeds
share a skeleton: what `Builder.fixed` draws (operators, operands, dtypes) is the same for all of them, and what
`Builder.free` draws (shapes, layouts, axes) is not. Nothing that `free` draws may steer `fixed`.
"""

import math
import random
import re
import textwrap
from dataclasses import dataclass

import numpy as np

from ...ops.arrays import ALL_DTYPES, LAYOUTS, WRITABLE_LAYOUTS
from ...ops.rounding import Near
from . import model
from .data import OWNED

INSTANCES = 20
MAX_SIZE = 400_000

_SOURCE = """\
import numpy as np

import msops as ms
from msops import Parameter, Tensor, nn, ops
from msops import numpy as mnp
from tests.graph.fuzz import data


class Program(nn.Cell):
    def __init__(self, trial):
        super().__init__()
        rng = np.random.default_rng([{seed}, trial])
        ms.set_seed(trial + 1)
        self.rounded = []
{setup}

    def construct(self, {arguments}):
{body}


if __name__ == "__main__":
    for mode in (ms.GRAPH_MODE, ms.PYNATIVE_MODE):
        ms.set_context(mode=mode)
        for net in (Program(0), Program(1)):
            print("mode", mode, net(**net.inputs))
"""


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    dtype: np.dtype
    writable: bool

    def __str__(self):
        return self.name

    @property
    def ndim(self):
        return len(self.shape)

    @property
    def size(self):
        return math.prod(self.shape)


@dataclass(frozen=True)
class Statement:
    """`code` sets or overwrites the names in `targets`; the expression `model` gives their new values from NumPy's."""

    family: str
    code: str
    model: str
    targets: tuple
    view: bool = False
    rounds: bool = False  # a float sum or product, on which the modes may differ


def evaluate(statement, arrays):
    """What the model expects in each of the statement's targets."""
    with np.errstate(all="ignore"):
        results = eval(statement.model, vars(model), arrays)
    return results if isinstance(results, tuple) else (results,)


def any_shape(free):
    small = [free.choice([1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17]) for _ in range(free.choice([1, 2, 2, 2, 3, 3, 4]))]
    style = free.choices(["small", "0-d", "empty", "rows", "large"], [50, 3, 5, 34, 8])[0]
    if style == "0-d":
        return ()
    if style == "large" and free.random() < 0.4:
        return free.randint(100, 500), free.randint(100, 500)
    if style != "small":
        axis = free.randrange(len(small))
        others = math.prod(small) // small[axis]
        longest = {"empty": 0, "rows": min(300, 20_000 // others), "large": 200_000 // others}[style]
        small[axis] = free.randint(longest // 8, longest)
    return tuple(small)


def matrix_shape(free):
    """Around the sizes at which products change their method, their tiles or their threads."""
    rows, columns = (free.choice([1, 2, 3, 6, 7, 16, 17, 33, 64, 100, 130, free.randint(1, 600)]) for _ in range(2))
    batch = free.choice([(), (), (), (1,), (2,), (5,), (40,), (2, 3)])
    return (*batch, rows, columns) if math.prod(batch) * rows * columns < 100_000 else (rows, columns)


def image_shape(free):
    channels = free.choice([1, 2, 3, 4, 8, 15, 16, 17, 24, 32, 48, 70, 100])
    height, width = (free.choice([1, 2, 3, 4, 5, 7, 8, 13, 14, 20, 33]) for _ in range(2))
    return free.choice([1, 1, 2, 3]), channels, height, width


class Builder:
    def __init__(self, seed, shapes=any_shape, smooth=False):
        """A `smooth` program has floats of one dtype, which do not tie."""
        self.seed, self.smooth = seed, smooth
        self.free = random.Random(f"instance {seed}")
        self.begin("inputs")
        self.inputs = {}  # name -> the expression that makes it
        self.parameters = {}  # Value -> the same
        self.layers = {}  # name -> the same, for a Cell
        self.statements = []
        self.pool = []  # the values that later statements may use
        self.outputs = []
        self._axis = None  # that was chosen last
        self._used = set()  # places in the pool
        self._stand_ins = {}  # name -> something of the right type and shape for the model

        self._shape = shapes(self.free)
        usual = [*ALL_DTYPES, "float16"] if shapes is any_shape else ["float16", "float64"]
        self._dtype = self.fixed.choice(["float32", "float64", "float64"] if smooth else [*usual, *["float32"] * 8])
        self._owned = self.fixed.random() < 0.3
        self._deletes = self.fixed.random() < 0.7
        self.pool += [self.tensor(self._shape if n == 0 else None) for n in range(self.fixed.randint(1, 3))]

    def begin(self, family, step=0):
        self.family = family
        self.fixed = random.Random(f"skeleton {self.seed // INSTANCES} {family} {step}")

    # Inputs

    def _declare(self, prefix, shape, dtype, writable=True):
        value = Value(f"{prefix}{len(self._stand_ins)}", tuple(shape), np.dtype(dtype), writable)
        self._stand_ins[value.name] = np.zeros(shape, dtype)
        return value

    def _layout(self, layouts):
        if self._owned:
            return OWNED
        return self.free.choice([OWNED, "contiguous"] if self.free.random() < 0.5 else list(layouts))

    def _broadcastable_shape(self):
        if self.free.random() < 0.6:
            return self._shape
        return tuple(self.free.choice([n, n, 1]) for n in self._shape[self.free.randint(0, len(self._shape)) :])

    def tensor(self, shape=None, dtype=None):
        usual = self._dtype if self.fixed.random() < 0.7 or self.smooth else self.fixed.choice(ALL_DTYPES)
        dtype, writable = dtype.name if dtype else usual, self.fixed.random() < 0.7 or self.smooth
        value = self._declare("x", self._broadcastable_shape() if shape is None else shape, dtype, writable)
        layout = self._layout(WRITABLE_LAYOUTS if writable else LAYOUTS)
        maker = "smooth" if self.smooth else "tensor"
        self.inputs[value.name] = f"data.{maker}(rng, {value.shape}, {dtype!r}, {layout!r})"
        return value

    def parameter(self):
        if self.parameters and self.fixed.random() < 0.75:
            return self.fixed.choice(list(self.parameters))
        value = self._declare("w", self._broadcastable_shape(), self._dtype)
        self.parameters[value] = f"Parameter(data.tensor(rng, {value.shape}, {self._dtype!r}), name={value.name!r})"
        self.pool.append(value)
        return value

    def layer(self, maker):
        name = f"layer{len(self.layers)}"
        self.layers[name] = maker
        return f"self.{name}"

    def index(self, shape, length):
        value = self._declare("i", shape, self.fixed.choice(["int32", "int64"]), writable=False)
        arguments = f"{value.shape}, {length}, {value.dtype.name!r}, {self._layout(LAYOUTS)!r}"
        self.inputs[value.name] = f"data.index(rng, {arguments})"
        return value

    def scalar(self, kind):
        name = f"s{len(self._stand_ins)}"
        self._stand_ins[name] = {"bool": True, "float": 1.0}.get(kind, 1)
        self.inputs[name] = f"data.scalar(rng, {kind!r})"
        return name

    # Statements

    def emit(self, code, expression, view_of=None, writable=True, rounds=False, writes=None):
        """Adds `v = code`, or `code` with the new names in place of `@`. Returns the new value, or a list of them.

        `writes` is a value that the statement also sets to its result.
        """
        results = evaluate(Statement(self.family, code, expression, ()), self._stand_ins)
        results = [result.rounded if isinstance(result, Near) else result for result in results]
        writable = writable and (view_of is None or view_of.writable)
        values = [self._declare("v", result.shape, result.dtype, writable) for result in results]
        names = tuple(value.name for value in values)
        code = (code if "@" in code else f"@ = {code}").replace("@", ", ".join(names))
        if writes:
            names, expression = (*names, writes.name), f"({expression},) * 2"
        self.statements.append(Statement(self.family, code, expression, names, view_of is not None, rounds))
        return values[0] if len(values) == 1 else values

    def write(self, target, code, expression):
        self.statements.append(Statement(self.family, code, expression, (target.name,)))

    def view(self, x, code, expression=None, writable=True):
        return self.emit(code, expression or code, view_of=x, writable=writable)

    # Operands

    def choose(self, accept=lambda value: True, recency=1.6):
        """A value from the pool, or None. Each is `recency` times as likely as the one before it."""
        places = [n for n, value in enumerate(self.pool) if accept(value)]
        if not places:
            return None
        (place,) = self.fixed.choices(places, [recency**n for n in range(len(places))])
        self._used.add(place)
        return self.pool[place]

    def finish(self):
        """Returns the last value, most of the others that nothing uses, and a few that something does."""
        self.begin("outputs")
        chosen = [x for n, x in enumerate(self.pool[:-1]) if self.fixed.random() < (0.1 if n in self._used else 0.8)]
        self.outputs = [x.name for x in (*chosen, self.pool[-1])]

    def operand(self, kinds="biuf"):
        """A value whose dtype is of one of `kinds`, through a cast if need be."""
        x = self.choose()
        if x.dtype.kind in kinds:
            return x
        return self.cast(x, self.fixed.choice([name for name in ALL_DTYPES if np.dtype(name).kind in kinds]))

    def target(self, kinds="biuf"):
        """A value that may be written."""
        x = self.choose(lambda value: value.writable and value.dtype.kind in kinds)
        if x is None:
            x = self.operand(kinds)
            x = self.emit(f"{x}.copy()", f"{x}.copy()")
            self.pool.append(x)
        return x

    def cast(self, x, dtype):
        name = np.dtype(dtype).name.replace("bool", "bool_")
        return x if x.dtype == dtype else self.emit(f"{x}.astype(ms.{name})", f"cast({x}, np.{name})")

    def shrunk(self, x, shape):
        """`x`, or a part of it, that broadcasts to `shape`."""
        extra = max(x.ndim - len(shape), 0)
        pairs = list(zip(x.shape[extra:], shape[len(shape) - x.ndim + extra :], strict=True))
        if not extra and all(have in (1, want) for have, want in pairs):
            return x
        if not x.size:
            return self.cast(self.emit(f"{x}.any()", f"reduce('any', {x}, None, False)"), x.dtype)
        cuts = [":" if have in (1, want) else f":{want}" if have > want else "-1:" for have, want in pairs]
        return self.view(x, f"{x}[{', '.join(['0'] * extra + cuts)}, ...]")

    def stretched(self, x, shape):
        """A value of exactly `shape`, made from `x`."""
        x, shape = self.shrunk(x, shape), tuple(shape)
        if x.shape == shape:
            return x
        return self.view(x, f"{x}.broadcast_to({shape})", f"np.broadcast_to({x}, {shape})", writable=False)

    def partner(self, x, kinds="biuf"):
        """A value that broadcasts and promotes with `x`."""
        y = self.tensor() if self.fixed.random() < 0.15 else self.choose(recency=1)
        clash = np.result_type(x.dtype, y.dtype).kind == "f" and "f" not in (x.dtype.kind, y.dtype.kind)
        if clash or y.dtype.kind not in kinds:
            y = self.cast(y, x.dtype)
        try:
            fits = math.prod(max(n, 1) for n in np.broadcast_shapes(x.shape, y.shape)) <= MAX_SIZE
        except ValueError:
            fits = False
        return y if fits else self.shrunk(y, x.shape)

    def like(self, x, shape):
        """A value of `shape` in the dtype of `x`: a new input, or one made from the pool."""
        fresh, old = self.tensor(shape, x.dtype), self.fixed.random() < 0.35 and self.choose(recency=1)
        return self.stretched(self.cast(old, x.dtype), shape) if old else fresh

    def with_rank(self, x, rank):
        """`x` with at least `rank` axes."""
        return x if x.ndim >= rank else self.view(x, f"{x}[{'None, ' * (rank - x.ndim)}...]")

    def with_axis(self, x):
        """`x` and an axis of it that is not empty, of either sign. If it has none, it gets one."""
        axes = [axis for axis, length in enumerate(x.shape) if length]
        if not axes:
            x, axes = self.view(x, f"{x}[None]"), [0]
        if self._axis not in axes or self.free.random() < 0.4:  # operators along one axis are the ones that fuse
            self._axis = self.free.choice([*axes, axes[-1]])
        return x, self._axis - x.ndim * self.free.randrange(2)

    # Source

    def source(self, keep_rounded=False):
        """With `keep_rounded`, the program also leaves a copy of each float sum and product in `self.rounded`."""
        setup = [f"self.{value} = {maker}" for value, maker in (self.parameters | self.layers).items()]
        setup += ["self.inputs = {", *(f"    {name!r}: {maker}," for name, maker in self.inputs.items()), "}"]
        blocks = [f"{value} = self.{value}" for value in self.parameters]
        for statement in self.statements:
            keep = f"\nself.rounded.append({statement.targets[0]}.copy())" * (keep_rounded and statement.rounds)
            blocks.append(statement.code + keep)
        blocks.append(f"return [{', '.join(self.outputs)}]")
        if self._deletes:  # or every local would be an output of each flush on the way
            last_use = {name: n for n, block in enumerate(blocks) for name in re.findall(r"\bv\d+\b", block)}
            for n in range(len(blocks) - 1):
                dead = [name for name, last in last_use.items() if last == n]
                blocks[n] += f"\ndel {', '.join(dead)}" * bool(dead)
        setup, body = (textwrap.indent("\n".join(lines), " " * 8) for lines in (setup, blocks))
        return _SOURCE.format(seed=self.seed, setup=setup, arguments=", ".join(self.inputs), body=body)
