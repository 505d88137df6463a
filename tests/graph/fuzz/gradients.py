"""The gradients of a smooth program: graph mode against eager mode, and in float64 against finite differences."""

import numpy as np

import msops as ms

from ...ops.checks import assert_same
from .runner import load, stage

STEP = 1e-6


def _run(program_class, mode, threads, weights=None, changes=None):
    """The outputs; or with `weights`, the gradients of the outputs' weighted sum."""
    ms.set_context(mode=mode, runtime_num_threads=threads)
    net = program_class(0)
    inputs = net.inputs | {name: ms.Tensor(x) for name, x in (changes or {}).items()}
    if weights is None:
        return [y.asnumpy() for y in net(**inputs)]
    names = [name for name in inputs if name.startswith("x")]

    def outputs(*operands):
        return tuple(net(**inputs | dict(zip(names, operands, strict=True))))

    gradients = ms.grad(outputs, tuple(range(len(names))), sens_param=True)
    found = gradients(*[inputs[name] for name in names], tuple(map(ms.Tensor, weights)))
    return {name: x.asnumpy() for name, x in zip(names, found if isinstance(found, tuple) else [found], strict=True)}


def _norm(arrays):
    return np.sqrt(sum(np.square(x, dtype=np.float64).sum() for x in arrays))


def _check_slope(program_class, outputs, weights, name, gradient, rng):
    x = program_class(0).inputs[name].asnumpy()
    direction = rng.standard_normal(x.shape)
    up, down = (
        [
            w * (a - b) / step
            for w, a, b in zip(
                weights, _run(program_class, ms.GRAPH_MODE, 3, None, {name: x + step * direction}), outputs, strict=True
            )
        ]
        for step in (STEP, -STEP)
    )
    noise = 1e-7 * (1 + _norm(outputs))
    scale = 1e-4 * _norm(up) + noise
    if _norm([a - b for a, b in zip(up, down, strict=True)]) < 3 * scale:  # or else the step crossed a kink
        slope, expected = (gradient * direction).sum(), sum(term.sum() for term in up + down) / 2
        assert abs(slope - expected) <= 10 * scale, f"the slope for {name} is {slope}, but differences give {expected}"


@np.errstate(all="ignore")
def check(program):
    """Raises a `Failure` unless the gradients agree. Changes the mode and the number of threads."""
    program_class, rng = load(program)["Program"], np.random.default_rng(program.seed)
    with stage("graph mode"):
        outputs = _run(program_class, ms.GRAPH_MODE, 3)
    weights = [np.asarray(rng.standard_normal(y.shape), y.dtype) for y in outputs]
    with stage("gradients in eager mode"):
        eager = _run(program_class, ms.PYNATIVE_MODE, 3, weights)
    with stage("gradients in graph mode"):
        graph, alone = (_run(program_class, ms.GRAPH_MODE, threads, weights) for threads in (3, 1))
    with stage("gradients with one thread against three"):
        assert_same(tuple(alone.values()), tuple(graph.values()), 0)
    if not _norm([*outputs, *eager.values()]) < 1e12:
        return
    is_double = outputs[0].dtype == np.float64
    for name, gradient in eager.items():
        with stage("gradients in graph mode against eager mode"):
            allowed = (1e-8 if is_double else 2e-3) * (_norm([gradient]) + 1e-2 * _norm([*eager.values(), *weights]))
            assert _norm([graph[name] - gradient]) <= allowed, f"{name}: {graph[name]} and {gradient}"
        if is_double and gradient.size and any(name in statement.code for statement in program.statements):
            with stage("gradients against finite differences"):
                _check_slope(program_class, outputs, weights, name, gradient, rng)
