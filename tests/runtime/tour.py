"""Calls that reach every family of hand-written kernels, for comparing one CPU's results with another's.

`python -m tests.runtime.tour FAMILY FILE` saves a family's results. `python -m tests.runtime.tour FAMILY --arm` only
compiles its kernels, for aarch64, and prints the modules that they came from.
"""

import pickle
import sys
from pathlib import Path

import numpy as np

import msops as ms
from msops import Tensor, nn, ops

_rng = np.random.default_rng(0)


def x(*shape, dtype="float32"):
    return Tensor((_rng.standard_normal(shape) * (1 if dtype.startswith("float") else 40)).astype(dtype))


def index(length, *shape):
    return Tensor(_rng.integers(length, size=shape, dtype="int32"))


def with_gradients(function, *inputs):
    result = function(*inputs)
    gradients = ms.grad(function, tuple(range(len(inputs))), sens_param=True)
    return result, gradients(*inputs, x(*result.shape, dtype=result.dtype.numpy.name))


def formulas():
    for dtype in ("float32", "float64"):
        a, b = x(203, dtype=dtype) * 3, x(203, dtype=dtype)
        for name in ("exp", "cosh", "tanh", "sin", "tan", "erfc", "sigmoid", "round", "asinh"):
            yield getattr(ops, name)(a)
        yield ops.log(abs(a)), ops.pow(abs(a), b), ops.atan2(a, b), a % b, ops.sin(a * 1e20), ops.rsqrt(abs(a))
    half, narrow = x(7, 29, dtype="float16"), x(7, 29, dtype="int8")
    yield half * half[0], (half * 100).astype(ms.int32), narrow // 7, narrow > narrow[0], x(77).astype(ms.float16)
    ms.set_seed(1)
    yield ops.dropout(x(300)), ops.standard_normal((300,)), ops.randperm(300)


def arranging():
    for dtype in ("int8", "float16", "float32", "int64"):
        a = x(67, 45, dtype=dtype)
        yield a.T.copy(), a[::-1, ::2].copy(), a[:, :3].copy(), ops.pad(a, (1, 2)), ops.concat([a, a], 1)
        yield ops.gather_d(a, 1, index(45, 67, 50)), ops.gather(a, index(67, 9), 0), a[a > 0]
    a = x(67, 45)
    yield ops.pad(x(300, 6, 7), (1, 2, 1, 0)), a.masked_scatter(a > 0, a), ops.tril(x(9, 70), 3)
    yield ops.nonzero(a > 0), a[index(67, 30), index(45, 30)], ops.index_fill(a, 1, index(45, 5), 2.0)
    yield ops.tensor_scatter_elements(a, index(45, 67, 9), x(67, 9), 1, "add")
    yield ops.tensor_scatter_update(a, index(67, 9, 1), x(9, 45)), ops.repeat_interleave(a, [1, 2, 0] * 15, 1)
    yield with_gradients(lambda a: ops.pad(a[None], (3, 2), "reflect"), a), ops.one_hot(index(9, 20), 9)


def ordering():
    for dtype in ("int8", "float32", "float64"):
        for a in (x(3, 1500, dtype=dtype), x(70, 9, dtype=dtype)):
            for axis in (0, 1):
                yield ops.sort(a, axis), ops.topk(a, 2, axis), ops.kthvalue(a, 2, axis), ops.max(a, axis)
    yield ops.msort(x(3000)), ops.msort(index(5, 700))
    yield ops.kthvalue(x(200_000), 777), ops.unique(index(50, 300)), ops.searchsorted(ops.sort(x(99))[0], x(70))


def reducing():
    for dtype in ("float16", "float32", "int8"):
        a = x(37, 203, dtype=dtype)
        for axis in (0, 1):
            yield a.sum(axis), ops.amax(a, axis), ops.cumsum(a, axis), ops.cummax(a, axis)
    yield with_gradients(ops.softmax, x(37, 203))
    yield with_gradients(lambda a, gamma, beta: ops.layer_norm(a, (203,), gamma, beta), x(37, 203), x(203), x(203))
    yield with_gradients(nn.BatchNorm2d(5).set_train(), x(3, 5, 9, 9))
    yield ops.softmax(x(17, 3)), x(199, 2, dtype="int8").sum(1)
    yield ops.cross_entropy(x(20, 9), index(9, 20))


def products():
    for dtype in ("float32", "float64", "int32"):
        for rows, depth, columns in [(67, 130, 75), (1, 300, 33), (2, 9000, 3)]:
            a, b = x(rows, depth, dtype=dtype), x(columns, depth, dtype=dtype)
            yield a @ b.T, a @ b.T.copy()
        yield x(100, 3, 3, dtype=dtype) @ x(100, 3, 3, dtype=dtype)


def windows():
    for channels, outputs, groups, stride in [(3, 10, 1, 2), (32, 40, 1, 1), (19, 19, 19, 1), (6, 6, 6, 1)]:
        layer = {"stride": stride, "pad_mode": "same", "groups": groups}
        inputs = x(2, channels, 21, 18), x(outputs, channels // groups, 3, 3)
        yield with_gradients(lambda a, w, layer=layer: ops.conv2d(a, w, **layer), *inputs)
    a = x(2, 19, 21, 18)
    yield with_gradients(lambda a: ops.max_pool2d(a, 3, 2, 1), a), with_gradients(lambda a: ops.avg_pool2d(a, 2, 2), a)
    yield with_gradients(lambda a: ops.interpolate(a, (30, 41), mode="bilinear"), a)


FAMILIES = {family.__name__: family for family in (formulas, arranging, ordering, reducing, products, windows)}


def _arrays(results):
    return [results.asnumpy()] if isinstance(results, Tensor) else [y for item in results for y in _arrays(item)]


def _compile_for_arm():
    """Kernels are then compiled as usual, but neither linked nor run, and results are zeros."""
    import llvmlite.binding as llvm

    from msops.kernels import loader
    from msops.kernels.target import target
    from msops.ops.steps import trie
    from msops.runtime import launcher, plan

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    vars(target()).update(triple="aarch64-unknown-linux-gnu", cpu="generic", features="")

    def link(code, symbols):
        assert code[18:20] == (183).to_bytes(2, "little"), "the ELF header names another machine"
        loader._addresses.update(dict.fromkeys(symbols.values(), 1))

    def launch(program, *arguments):
        return b""

    loader._link, trie.after_first_plan = link, None  # the native recorder could not run either
    launcher.launcher().launch, launcher.launcher().ensure_threads = launch, lambda count: None
    allocator = plan.allocator
    plan.allocator = lambda *type, **options: lambda: np.zeros_like(allocator(*type, **options)())
    return loader._addresses


if __name__ == "__main__":
    family, path = sys.argv[1:]
    kernels = _compile_for_arm() if path == "--arm" else None
    results = _arrays(FAMILIES[family]())
    if kernels is None:
        Path(path).write_bytes(pickle.dumps(results))
    else:
        print(*sorted({kernel.module for kernel in kernels}))
