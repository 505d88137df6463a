"""Statements for the operators of networks: products, windows, normalisation, chance and optimizers."""

import math

from .builder import MAX_SIZE
from .statements import arithmetic, softmax

# Products


def _width(b, rows):
    return min(
        b.free.choice([1, 1, 2, 3, 5, 16, 17, 31, 48, 64, 65, 100, 200, 300]), max(MAX_SIZE // 4 // max(rows, 1), 1)
    )


def _matrices(b, kinds="f"):
    x = b.with_rank(b.operand(kinds), 2)
    return b.shrunk(x, [min(n, 700) for n in x.shape])


def _product(b, x, y):
    return b.emit(f"ops.matmul({x}, {y})", f"sums(np.matmul, {x}, {y})", rounds=x.dtype.kind == "f")


def _turned(b, x):
    return b.view(x, f"{x}.swapaxes(-1, -2)")


def product(b):
    x = _matrices(b, b.fixed.choice(["f", "f", "f", "iuf"]))
    x = _turned(b, x) if b.free.random() < 0.25 else x
    batch = b.free.choice([(), (), x.shape[:-2], tuple(b.free.choice([1, n]) for n in x.shape[:-2])])
    width = _width(b, max(math.prod(x.shape[:-1]), math.prod(batch) * x.shape[-1]))
    is_turned, is_first = b.free.random() < 0.4, b.free.random() < 0.2
    y = b.like(x, (*batch, width, x.shape[-1]) if is_turned else (*batch, x.shape[-1], width))
    y = _turned(b, y) if is_turned else y
    return _product(b, _turned(b, y), _turned(b, x)) if is_first else _product(b, x, y)


def _activated(b, x):
    name = b.fixed.choice(["relu", "tanh"])
    return b.emit(f"ops.{name}({x})", f"extreme('maximum', {x}, 0)" if name == "relu" else f"function('tanh', {x})")


def dense(b):
    x = _matrices(b)
    width = _width(b, max(math.prod(x.shape[:-1]), x.shape[-1]))
    operands = f"{x}, {b.like(x, (width, x.shape[-1]))}, {b.like(x, (width,))}"
    return _activated(
        b, b.emit(f"ops.dense({operands})", f"sums(lambda x, w, b: x @ w.T + b, {operands})", rounds=True)
    )


def attention(b):
    q = _matrices(b)
    length = _width(b, max(math.prod(q.shape[:-1]), math.prod(q.shape[:-2]) * q.shape[-1]))
    k, v = (b.like(q, (*q.shape[:-2], length, q.shape[-1])) for _ in range(2))
    scores = _product(b, q, _turned(b, k))
    scores = b.emit(f"{scores} * 0.125", f"apply('multiply', {scores}, 0.125)")
    if b.fixed.random() < 0.5:
        mask = b.like(q, b.free.choice([scores.shape[-2:], scores.shape[-1:], scores.shape]))
        scores = b.emit(f"{scores} + {mask}", f"apply('add', {scores}, {mask})")
    return _product(b, b.emit(f"ops.softmax({scores}, -1)", f"softmax({scores}, -1, False)", rounds=True), v)


# Windows


def _image(b):
    x = b.with_rank(b.operand("f"), 4)
    return b.stretched(x, [min(max(n, 1), most) for n, most in zip(x.shape[-4:], (3, 128, 40, 40), strict=True)])


def _pair(b, *options):
    first = b.free.choice(options)
    return first, b.free.choice([first, first, b.free.choice(options)])


def _window(b, x):
    """Taps, stride, dilation, groups and the number of the result's channels."""
    usual = b.free.random() < 0.4
    taps, stride, dilation = (
        [(3, 3), (1, 1), (1, 1)] if usual else [_pair(b, *n) for n in ((1, 1, 2, 3, 5), (1, 2, 3), (1, 1, 2))]
    )
    groups = b.free.choice([1, 1, 1, x.shape[1], math.gcd(x.shape[1], 4)])
    return taps, stride, dilation, groups, groups * b.free.choice([1, 1, 2] if groups > 4 else [1, 3, 8, 16, 20, 33])


def convolution(b):
    x = _image(b)
    taps, stride, dilation, groups, outputs = _window(b, x)
    spans = [(k - 1) * d + 1 for k, d in zip(taps, dilation, strict=True)]
    pads = tuple(
        max(b.free.choice([0, span // 2, span // 2]), -((n - span) // 2))
        for n, span in zip(x.shape[2:], spans, strict=True)
    )
    weight = b.like(x, (outputs, x.shape[1] // groups, *taps))
    bias = b.like(x, (outputs,)) if b.fixed.random() < 0.5 else None
    code = f"ops.conv2d({x}, {weight}, {bias}, {stride}, 'pad', {pads}, {dilation}, {groups})"
    window = f"{stride}, {pads[:1] * 2 + pads[1:] * 2}, {dilation}, {groups}"
    result = b.emit(code, f"conv({x}, {weight}, [{bias or ''}], {window})", rounds=True)
    return _activated(b, result) if b.fixed.random() < 0.5 else result


def transposed_convolution(b):
    x = _image(b)
    x = b.shrunk(x, [min(n, most) for n, most in zip(x.shape, (2, 128, 14, 14), strict=True)])
    taps, stride, dilation, groups, outputs = _window(b, x)
    sizes = [(n - 1) * s + (k - 1) * d + 1 for n, s, k, d in zip(x.shape[2:], stride, taps, dilation, strict=True)]
    pads = tuple(b.free.randint(0, min((n - 1) // 2, k // 2)) for n, k in zip(sizes, taps, strict=True))
    shape = (x.shape[0], outputs, *(n - 2 * pad for n, pad in zip(sizes, pads, strict=True)))
    weight = b.like(x, (x.shape[1], outputs // groups, *taps))
    code = f"ops.conv_transpose2d({x}, {weight}, None, {stride}, {pads}, 0, {groups}, {dilation})"
    window = f"{shape}, {stride}, {pads[:1] * 2 + pads[1:] * 2}, {dilation}, {groups}"
    return b.emit(code, f"conv_transposed({x}, {weight}, {window})", rounds=True)


def pooling(b):
    x, is_mean = _image(b), b.fixed.random() < 0.4
    taps = tuple(min(k, n) for k, n in zip(_pair(b, 1, 2, 2, 3, 3, 7, 40), x.shape[2:], strict=True))
    window = f"{x}, {taps}, {_pair(b, 1, 2, 2, 3)}, {tuple(b.free.choice([0, min(k // 2, 2)]) for k in taps)}"
    ours, theirs = ("avg", "mean") if is_mean else ("max", "max")
    return b.emit(f"ops.{ours}_pool2d({window})", f"pooled({theirs!r}, {window})", rounds=is_mean)


def enlargement(b):
    x, (down, across) = _image(b), _pair(b, 1, 2, 2, 3)
    x = b.shrunk(x, [min(n, most) for n, most in zip(x.shape, (2, 64, 14, 14), strict=True)])
    code = f"ops.interpolate({x}, {(x.shape[2] * down, x.shape[3] * across)}, mode='nearest')"
    return b.emit(code, f"{x}.repeat({down}, 2).repeat({across}, 3)")


# Normalisation


def layer_norm(b):
    x = b.with_rank(b.operand("f"), 1)
    x = b.stretched(x, [max(n, 1) for n in x.shape])
    rank = b.free.choice([1, 1, b.free.randint(1, x.ndim)])
    affine = ", ".join(b.like(x, x.shape[-rank:]).name for _ in range(2))
    expression = f"normalised({x}, {tuple(range(-rank, 0))}, 1e-3, {affine})"
    return b.emit(f"ops.layer_norm({x}, {x.shape[-rank:]}, {affine}, 1e-3)", expression, rounds=True)


def batch_norm(b):
    x = _image(b)
    x = b.stretched(x, (max(x.shape[0], 2), *x.shape[1:]))
    layer = b.layer(
        f"nn.BatchNorm2d({x.shape[1]}, 1e-3, dtype=ms.{x.dtype if x.dtype.itemsize > 2 else 'float32'}).set_train()"
    )
    return b.emit(f"{layer}({x})", f"normalised({x}, (0, 2, 3), 1e-3)", rounds=True)


# Operators that only the two modes are compared on


def chance(b):
    x = b.operand("f")
    code = b.fixed.choice(
        ["ops.dropout({}, 0.25)", "ops.dropout({}, 0.25)", "ops.rand_like({})", "ops.randn_like({0}, dtype={0}.dtype)"]
    )
    return b.emit(code.format(x), f"anything({x})")


def optimizer(b):
    gradient, w = b.operand(), b.parameter()
    if w.dtype.kind != "f":
        return ()
    maker = b.fixed.choice(["SGD({}, 0.5)", "Momentum({}, 0.5, 0.9)", "Adam({}, 0.5)", "AdamWeightDecay({}, 0.5)"])
    step = b.layer("nn." + maker.format(f"[self.{w}]"))
    b.write(w, f"{step}(({b.stretched(b.cast(gradient, w.dtype), w.shape)},))", f"anything({w})")
    return w


PRODUCTS = {product: 12, dense: 5, attention: 4, layer_norm: 4, softmax: 3, arithmetic: 12, chance: 2}
WINDOWS = {convolution: 12, transposed_convolution: 3, pooling: 6, enlargement: 2, batch_norm: 4, arithmetic: 12}
TRAINING = {optimizer: 5}
