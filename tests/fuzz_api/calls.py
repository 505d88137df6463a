"""The public names, random calls of them, and small changes to a call."""

import ast
import inspect
import re
from dataclasses import dataclass

import msops as ms
from msops import nn, ops
from msops import numpy as mnp

from . import values

GUESSES = 3000
#: These take functions or print, and compute nothing themselves.
_LEFT_OUT = re.compile(
    r"ops\.(print_|Print|Custom|\w+_op|jit|grad|value_and_grad|GradOperation|\w*Map|Multitype\w+|[pP]artial|constexpr"
    r"|Primitive\w*|prim_attr_register)$|(ops|nn|mnp)\.__|nn\.(Cell|LossBase|Optimizer|LearningRateSchedule)$"
    r"|Tensor\.__(init|new|class_getitem|init_subclass|getattr|setattr|setstate|reduce\w*|deepcopy|dlpack\w*)__"
)


def public_names():
    spaces = {"ops": ops, "nn": nn, "mnp": mnp, "Tensor": ms.Tensor}
    names = [
        f"{prefix}.{name}"
        for prefix, space in spaces.items()
        for name in dir(space)
        if not re.match("_[^_]", name)
        and (inspect.isfunction(thing := getattr(space, name)) or inspect.isclass(thing))
        and thing.__module__.startswith("msops")
    ]
    return [name for name in [*names, "Tensor", "Parameter"] if not _LEFT_OUT.match(name)]


@dataclass(frozen=True)
class Call:
    """`name(*stages[0])(*stages[1])...`. An argument is a keyword, which may be empty, and an expression."""

    name: str
    stages: tuple

    def __str__(self):
        lists = [", ".join(f"{key}={text}" if key else text for key, text in stage) for stage in self.stages]
        return self.name + "".join(f"({arguments})" for arguments in lists)


def _functions(name):
    """What takes the arguments of each stage."""
    thing = eval(name, vars(values))
    if inspect.isclass(thing) and issubclass(thing, ops.Primitive | nn.Cell):
        is_cell = issubclass(thing, nn.Cell)
        return [thing.__init__] if name in ("nn.CellList", "nn.CellDict") else [thing.__init__, _body(thing, is_cell)]
    return [thing.__init__ if inspect.isclass(thing) else thing]


def _body(thing, is_cell):
    return thing.construct if is_cell else thing.__call__


def _likely(rng, parameter):
    pool = next((pool for pattern, pool in values.BY_NAME.items() if re.search(pattern, parameter.name)), values.ANY)
    by_default = {bool: ["True", "False"], float: values.NUMBERS, int: values.INTEGERS, str: values.WORDS}
    return rng.choice(values.ANY if rng.random() < 0.15 else by_default.get(type(parameter.default), pool))


class Caller:
    def __init__(self, name, rng):
        self.name, self.rng = name, rng
        is_class = inspect.isclass(eval(name, vars(values)))
        self.signatures = [[*inspect.signature(f).parameters.values()][is_class:] for f in _functions(name)]

        if name.startswith("Tensor.__") and name.endswith("item__"):  # Python passes no more
            self.signatures[0] = [x for x in self.signatures[0] if x.default is x.empty]

    def guesses(self):
        if stages := values.KNOWN.get(self.name):
            yield Call(self.name, tuple(tuple(("", text) for text in stage) for stage in stages))
        for _ in range(GUESSES):
            yield self.guess()

    def guess(self):
        """A call with the required arguments and a few others. Operands often repeat, which makes them fit."""
        rng, stages = self.rng, []
        for parameters in self.signatures:
            stage, is_positional, optional = [], True, rng.choice([0, 0.3, 0.7])
            for parameter in parameters:
                if parameter.kind is parameter.VAR_POSITIONAL:
                    stage += [("", _likely(rng, parameter)) for _ in range(rng.randrange(4) * is_positional)]
                elif parameter.kind is parameter.VAR_KEYWORD:
                    continue
                elif parameter.default is parameter.empty or rng.random() < optional:
                    text = _likely(rng, parameter)
                    if text in values.FLOATS and stage and stage[-1][1] in values.TENSORS and rng.random() < 0.5:
                        text = stage[-1][1]
                    if self.name.startswith("Tensor.") and not stage:
                        text = rng.choice(values.TENSORS + values.INDICES[-1:])
                    is_positional &= parameter.kind is not parameter.KEYWORD_ONLY
                    stage.append(("" if is_positional else parameter.name, text))
                else:
                    is_positional = False
            stages.append(tuple(stage))
        return Call(self.name, tuple(stages))

    def spoil(self, call):
        """The call with one argument changed or added; or with all equal ones changed alike."""
        rng, stages = self.rng, [list(stage) for stage in call.stages]
        places = [(n, at) for n, stage in enumerate(stages) for at in range(len(stage))]
        unused = [
            (n, parameter)
            for n, parameters in enumerate(self.signatures)
            for parameter in parameters[sum(not key for key, _ in stages[n]) :]
            if parameter.default is not parameter.empty and parameter.name not in dict(stages[n])
        ]
        if unused and rng.randrange(len(unused) + 2 * len(places)) < len(unused):
            n, parameter = rng.choice(unused)
            text = _likely(rng, parameter)
            stages[n].append((parameter.name, text if rng.random() < 0.4 else _changed(rng, text)))
        elif places:
            n, at = rng.choice(places)
            old = stages[n][at][1]
            new = _changed(rng, old, must_be_tensor=self.name.startswith("Tensor.") and at == 0)
            alike = rng.random() < 0.5 and (new.startswith("t(") or not self.name.startswith("Tensor."))
            stages[n] = [(k, new if i == at or (alike and x == old) else x) for i, (k, x) in enumerate(stages[n])]
        return Call(call.name, tuple(map(tuple, stages)))


def _changed_tensor(rng, node):
    shape = ast.unparse(node.args[0])
    dtype = node.args[1].value if len(node.args) > 1 else "float32"
    style = rng.choices(["shape", "dtype", "layout", "fill"], [10, 1, 3, 3])[0]
    if style == "shape":
        return f"t({rng.choice(values.ODD_SHAPES)}, {dtype!r})"
    if style == "dtype":
        return f"t({shape}, {rng.choice(values.ODD_DTYPES)!r})"
    if style == "layout" or dtype == "bool":
        return f"t({shape}, {dtype!r}, {rng.choice(values.ODD_LAYOUTS)!r})"
    return f"t({shape}, {dtype!r}, fill={rng.choice(values.ODD_FILLS[dtype[0]])})"


def _changed(rng, text, must_be_tensor=False):
    """Something a little different from the expression, or wholly."""
    node = ast.parse(text, mode="eval").body
    if must_be_tensor or rng.random() < 0.7:
        if text.startswith("t("):
            return _changed_tensor(rng, node)
        if text.startswith("Parameter("):
            return f"Parameter({_changed_tensor(rng, node.args[0])}, name='p')"
        if text.startswith("np.s_"):
            parts = [rng.choice([*values.ODD_NUMBERS, *[""] * 20]) for _ in range(3)]
            return f"np.s_[{':'.join(parts)}, {_changed(rng, rng.choice(values.KEYS[2:3] + values.INDICES))}]"
        if isinstance(node, ast.Tuple | ast.List) and node.elts:
            items = [*map(ast.unparse, node.elts)]
            at = rng.randrange(len(items))
            new = _changed(rng, items[at])
            items[at : at + 1] = rng.choice([[new], [new], [new], [], [items[at]] * 2])
            items = [new] * len(items) if rng.random() < 0.2 else items
            return f"({''.join(f'{item}, ' for item in items)})"
        return rng.choice(values.WORDS if text in values.WORDS else values.ODD_NUMBERS)
    return rng.choice(rng.choice([values.ODD_OBJECTS, values.ODD_OBJECTS, values.ODD_NUMBERS, values.ANY]))
