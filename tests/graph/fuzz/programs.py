"""Which program a seed stands for, and the report on it."""

from . import gradients, runner, statements
from .arranging import ARRANGING, INDEXED_WRITES
from .builder import INSTANCES, Builder, any_shape, image_shape, matrix_shape
from .layers import PRODUCTS, TRAINING, WINDOWS
from .statements import ALONG_AXES, ELEMENTWISE, PYTHON, STATE, VIEWS, WRITES

#: Skeletons take these in turn: the shapes, the families that are always there, and whether the program is smooth
THEMES = [
    (any_shape, {}, False),
    *[
        (shapes, {family: 2 * weight for family, weight in group.items()}, smooth)
        for smooth in (False, True)
        for shapes, group in [(matrix_shape, PRODUCTS), (image_shape, WINDOWS), (any_shape, ARRANGING)]
    ],
]
#: With the chance that a program has the group. Leaving some out gives long stretches that nothing flushes.
OPTIONAL = [(VIEWS, 0.8), (ALONG_AXES, 0.8), (WRITES | INDEXED_WRITES, 0.3), (STATE | TRAINING, 0.3), (PYTHON, 0.2)]
_SMOOTH = "arithmetic extreme subscript transpose reshape broadcast concat siblings softmax kth_value index_fill"
SMOOTH = {
    family: weight
    for family, weight in (ELEMENTWISE | VIEWS | ALONG_AXES).items()
    if family.__name__ in _SMOOTH.split()
}
SMOOTH |= {statements.smooth_function: 5, statements.smooth_reduction: 6}


def generate(seed):
    shapes, theme, smooth = THEMES[seed // INSTANCES % len(THEMES)]
    b = Builder(seed, shapes, smooth)
    weights = dict(SMOOTH if smooth else ELEMENTWISE)
    for group, chance in () if smooth else OPTIONAL:
        weights |= group if b.fixed.random() < chance else {}
    weights |= theme
    count = b.fixed.randint(2, 6 if smooth else 9 if theme else 12)
    for step, family in enumerate(b.fixed.choices(list(weights), list(weights.values()), k=count)):
        b.begin(family.__name__, step)
        results = family(b)
        results = results if isinstance(results, list | tuple) else [results]
        b.pool += [x for x in results if not smooth or x.dtype.kind == "f"]
    b.finish()
    return b


def report(seed):
    """None if the seed's program passes; else the kind of failure, and an account that is runnable Python."""
    program = generate(seed)
    try:
        (gradients if program.smooth else runner).check(program)
    except runner.Failure as failure:
        heading = [f"Seed {seed}: {failure.kind}", *failure.detail.splitlines()]
        return failure.kind, "".join(f"# {line}\n" for line in heading) + program.source()
    return None
