"""Running a program three ways.

Eager mode goes one statement at a time beside NumPy. After each comparison NumPy takes over msops's values, so errors
never add up and every bound is that of a single operator. NumPy keeps its own views, so it checks aliasing too.

Graph mode must then give eager mode's bits. If it does not and the program has float sums or products, graph mode runs
again and shows those. Each must be within rounding of NumPy's; eager mode goes on from them, and all else must match.
"""

import itertools
import linecache
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

import msops as ms

from ...ops.arrays import place
from ...ops.checks import assert_same
from ...ops.rounding import Near, assert_near, widened, within_ulps
from .builder import evaluate

TRIALS = (0, 1)  # the second finds the plans of the first, with new data and scalars


@dataclass
class Failure(Exception):
    kind: str
    detail: str


@contextmanager
def stage(kind, detail=""):
    try:
        yield
    except Failure:
        raise
    except Exception as error:
        cause = "wrong result" if isinstance(error, AssertionError) else type(error).__name__
        raise Failure(f"{kind}: {cause}", f"{detail}\n{error}".strip()) from error


def load(program, keep_rounded=False):
    source, path = program.source(keep_rounded), "<random program>"
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    namespace = {"__name__": "program"}
    exec(compile(source, path, "exec"), namespace)
    return namespace


def _twin(tensor):
    """A copy with the same strides, since they decide whether a reshape is a view."""
    array = tensor.asnumpy()
    if not array.size:
        return array.copy()
    reaches = [(n - 1) * stride for n, stride in zip(array.shape, array.strides, strict=True)]
    buffer = np.empty(sum(map(abs, reaches)) + array.itemsize, np.uint8)
    return place(array, buffer, -sum(reach for reach in reaches if reach < 0), array.strides)


def _compare(actual, expected, note):
    if isinstance(expected, Near):
        assert_near(actual, expected, note)
    else:
        assert_same(actual, expected, 0, note)


def _tensor_arguments(program, net):
    parameters = {value.name: getattr(net, value.name) for value in program.parameters}
    return parameters | {name: x for name, x in net.inputs.items() if isinstance(x, ms.Tensor)}


def _visible(program, net, outputs):
    """All that the caller can see after a call."""
    named = {f"output {n} ({program.outputs[n]})": x for n, x in enumerate(outputs)} | _tensor_arguments(program, net)
    return {name: x.asnumpy() for name, x in named.items()}


def _run_graph(program, namespace, trial, threads=3):
    ms.set_context(mode=ms.GRAPH_MODE, runtime_num_threads=threads)
    with stage("graph mode", f"trial {trial}"):
        net = namespace["Program"](trial)
        return _visible(program, net, net(**net.inputs)), [x.asnumpy() for x in net.rounded]


def _step(statement, ours, arrays, rounded):
    expected = evaluate(statement, arrays)
    exec(statement.code, ours)
    writes = any(name in arrays for name in statement.targets)
    for name, wanted in zip(statement.targets, expected, strict=True):
        actual = ours[name].asnumpy()
        _compare(actual, wanted, f"in {name}")
        if statement.rounds and rounded:
            with stage(f"graph mode against NumPy, {statement.family}", statement.code):
                _compare(rounded[0], wanted, f"in {name}")
            actual[...] = rounded.pop(0)
        if name in arrays:
            arrays[name][...] = actual
        else:
            arrays[name] = wanted if statement.view else _twin(ours[name])
    for name, array in arrays.items() if writes else ():
        if isinstance(array, np.ndarray):
            _compare(ours[name].asnumpy(), array, f"in {name}, after the write")


def _run_eager(program, namespace, trial, rounded=None):
    ms.set_context(mode=ms.PYNATIVE_MODE, runtime_num_threads=3)
    net = namespace["Program"](trial)
    tensors = _tensor_arguments(program, net)
    ours = {**namespace, **net.inputs, **tensors, "self": net}
    arrays = {**net.inputs, **{name: _twin(x) for name, x in tensors.items()}}
    for statement in program.statements:
        with stage(f"eager mode against NumPy, {statement.family}", f"trial {trial}: {statement.code}"):
            _step(statement, ours, arrays, rounded)
    with stage("eager mode changed an input", f"trial {trial}"):
        for name, x in tensors.items():
            _compare(x.asnumpy(), arrays[name], f"in {name}")
    return _visible(program, net, [ours[name] for name in program.outputs])


def _compare_modes(graph, eager, trial):
    with stage("graph mode against eager mode", f"trial {trial}"):
        for name in eager:
            _compare(graph[name], eager[name], f"in {name}")
    with stage("memory shared in one mode only", f"trial {trial}"):
        for a, b in itertools.combinations(eager, 2):
            assert np.may_share_memory(graph[a], graph[b]) == np.may_share_memory(eager[a], eager[b]), f"{a} and {b}"


def _roughly(x):
    """Showing a sum can change how it is fused, and so how it is rounded."""
    if x.dtype.kind != "f":
        return x
    return within_ulps(
        widened(x), x.dtype, 4, abs(widened(x)[np.isfinite(x)]).max(initial=0) * 4 * np.finfo(x.dtype).eps
    )


def check(program):
    """Raises a `Failure` unless the three ways agree. Changes the mode and the number of threads."""
    namespace = load(program)
    graphs = [_run_graph(program, namespace, trial)[0] for trial in TRIALS]  # the second must leave the first alone
    with stage("one thread against three"):
        for name, alone in _run_graph(program, namespace, TRIALS[0], threads=1)[0].items():
            _compare(alone, graphs[0][name], f"in {name}")
    for trial, graph in zip(TRIALS, graphs, strict=True):
        eager = _run_eager(program, namespace, trial)
        try:
            _compare_modes(graph, eager, trial)
        except Failure:
            if not any(statement.rounds for statement in program.statements):
                raise
            shown, rounded = _run_graph(program, load(program, keep_rounded=True), trial)
            _compare_modes(shown, _run_eager(program, namespace, trial, rounded), trial)
            with stage("graph mode against itself with its sums shown", f"trial {trial}"):
                for name, x in shown.items():
                    _compare(graph[name], _roughly(x), f"in {name}")
