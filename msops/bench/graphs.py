"""Graphs of several operators, each written once for every library.

MindSpore parses this source and torch.compile traces it, so it keeps to `Operators`, Python's operators, `shape`,
`reshape` and basic slices.
"""

from __future__ import annotations

from typing import Any, TypeAlias

from .operators import Operators

Tensor: TypeAlias = Any  # of whichever library runs the graph


def five_operators(ops: Operators, x: Tensor, a: Tensor, b: Tensor, columns: Tensor) -> Tensor:
    gathered = ops.gather(x, 1, ops.bitwise_or(a, b))
    return ops.kthvalue(ops.index_fill(ops.cosh(gathered), 1, columns, 0.0), 300, 1)


def cosh_formula(ops: Operators, x: Tensor, y: Tensor) -> Tensor:
    return ops.cosh(x * 0.5 + y * 0.25) * x - y / (ops.cosh(y) + 1)


def cosh_of_gather(ops: Operators, x: Tensor, index: Tensor) -> Tensor:
    return ops.cosh(ops.gather(x, 1, index)) + x


def cosh_twenty_times(ops: Operators, x: Tensor) -> Tensor:
    for _ in range(20):
        x = ops.cosh(x * 0.5) - 1.25
    return x


def scaled_softmax(ops: Operators, x: Tensor) -> Tensor:
    return ops.softmax(x * 0.125, -1)


def tanh_of_norm(ops: Operators, x: Tensor, gain: Tensor) -> Tensor:
    d = x - ops.mean(x, -1, True)
    return ops.tanh(d / ops.sqrt(ops.mean(d * d, -1, True) + 1e-5) * gain)


# Elementwise


def gelu(ops: Operators, x: Tensor, bias: Tensor) -> Tensor:
    y = x + bias
    return y * 0.5 * (ops.erf(y * 0.7071067811865476) + 1)


def tanh_gelu(ops: Operators, x: Tensor) -> Tensor:
    return x * 0.5 * (ops.tanh((x + x * x * x * 0.044715) * 0.7978845608028654) + 1)


def swiglu(ops: Operators, x: Tensor) -> Tensor:
    half = x.shape[1] // 2
    gate = x[:, :half]
    return gate * ops.sigmoid(gate) * x[:, half:]


def lstm_gates(ops: Operators, gates: Tensor, cell: Tensor) -> Tensor:
    n = cell.shape[1]
    kept = ops.sigmoid(gates[:, n : 2 * n]) * cell
    state = kept + ops.sigmoid(gates[:, :n]) * ops.tanh(gates[:, 2 * n : 3 * n])
    return ops.sigmoid(gates[:, 3 * n :]) * ops.tanh(state), state


def rotary_embedding(ops: Operators, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    half = x.shape[-1] // 2
    return x * cos + ops.concat((-x[..., half:], x[..., :half]), -1) * sin


def adam_update(ops: Operators, weight: Tensor, grad: Tensor, mean: Tensor, square: Tensor) -> Tensor:
    mean = mean * 0.9 + grad * 0.1
    square = square * 0.999 + grad * grad * 0.001
    return weight - mean * 0.01 / (ops.sqrt(square) + 1e-8), mean, square


def normalise_image(ops: Operators, pixels: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    return ops.transpose((ops.cast(pixels, "float32") / 255 - mean) / deviation, (0, 3, 1, 2))


def residual_relu(ops: Operators, x: Tensor, skip: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return ops.relu(x * scale + shift + skip)


def heat_step(ops: Operators, u: Tensor) -> Tensor:
    centre = u[1:-1, 1:-1]
    return centre + (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - centre * 4) * 0.1


def box_overlap(ops: Operators, a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union of every pair of boxes, given as (x, y, width, height)."""
    a, b = a.reshape(-1, 1, 4), b.reshape(1, -1, 4)
    ends = ops.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    sides = ops.relu(ends - ops.maximum(a[..., :2], b[..., :2]))
    shared = sides[..., 0] * sides[..., 1]
    return shared / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared)


def spring_steps(ops: Operators, position: Tensor, speed: Tensor) -> Tensor:
    for _ in range(6):
        speed = speed - (ops.tanh(position) + speed * 0.1) * 0.05
        position = position + speed * 0.05
    return position, speed


# Reductions along rows


def unit_vectors(ops: Operators, x: Tensor) -> Tensor:
    return x * ops.rsqrt(ops.sum(x * x, -1, True) + 1e-12)


def rms_norm(ops: Operators, x: Tensor, gain: Tensor) -> Tensor:
    return x * ops.rsqrt(ops.mean(x * x, -1, True) + 1e-6) * gain


def half_rms_norm(ops: Operators, x: Tensor, gain: Tensor) -> Tensor:
    wide = ops.cast(x, "float32")
    return ops.cast(wide * ops.rsqrt(ops.mean(wide * wide, -1, True) + 1e-6), "float16") * gain


def standardise(ops: Operators, x: Tensor, axis: Any) -> Tensor:
    d = x - ops.mean(x, axis, True)
    return d * ops.rsqrt(ops.mean(d * d, axis, True) + 1e-5)


def add_layer_norm(ops: Operators, x: Tensor, skip: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    total = x + skip
    return standardise(ops, total, -1) * gain + bias, total


def cross_entropy(ops: Operators, logits: Tensor, labels: Tensor) -> Tensor:
    return -ops.mean(ops.gather(ops.log_softmax(logits, 1), 1, labels), (0, 1), False)


def masked_softmax(ops: Operators, scores: Tensor, mask: Tensor) -> Tensor:
    return ops.softmax(ops.where(mask, scores * 0.125, -1e9), -1)


def log_sum_exp(ops: Operators, x: Tensor) -> Tensor:
    top = ops.amax(x, -1, True)
    return ops.log(ops.sum(ops.exp(x - top), -1, True)) + top


def cosine_similarity(ops: Operators, a: Tensor, b: Tensor) -> Tensor:
    return ops.sum(a * b, -1, False) * ops.rsqrt(ops.sum(a * a, -1, False) * ops.sum(b * b, -1, False))


def distances(ops: Operators, a: Tensor, b: Tensor) -> Tensor:
    d = a.reshape(a.shape[0], 1, -1) - b
    return ops.sqrt(ops.sum(d * d, -1, False))


def best_class(ops: Operators, logits: Tensor, bias: Tensor) -> Tensor:
    scores = logits + bias
    return ops.argmax(scores, 1, False), ops.amax(ops.softmax(scores, 1), 1, False)


def absolute_differences(ops: Operators, a: Tensor, b: Tensor) -> Tensor:
    return ops.sum(ops.cast(ops.abs(a - b), "int64"), 1, False)


# Other reductions


def min_max_scale(ops: Operators, x: Tensor) -> Tensor:
    low = ops.amin(x, 0, True)
    return (x - low) / (ops.amax(x, 0, True) - low)


def relu_bias_gradient(ops: Operators, grad: Tensor, y: Tensor) -> Tensor:
    passed = ops.where(y > 0, grad, 0.0)
    return passed, ops.sum(passed, 0, False)


def batch_norm(ops: Operators, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return ops.relu(standardise(ops, x, (0, 2, 3)) * gain + bias)


def masked_mean(ops: Operators, tokens: Tensor, mask: Tensor) -> Tensor:
    weights = ops.cast(mask, "float32")
    return ops.sum(tokens * weights, 1, False) / (ops.sum(weights, 1, False) + 1e-9)


def max_pool(ops: Operators, x: Tensor) -> Tensor:
    n, c, h, w = x.shape
    return ops.amax(ops.relu(x).reshape(n * c, h // 2, 2, w // 2, 2), (2, 4), False)


def squared_error(ops: Operators, x: Tensor, target: Tensor) -> Tensor:
    d = x - target
    return ops.mean(d * d, 0, False)


def logistic_loss(ops: Operators, logits: Tensor, target: Tensor) -> Tensor:
    return ops.mean(ops.relu(logits) - logits * target + ops.log(ops.exp(-ops.abs(logits)) + 1), (0, 1), False)


def count_in_range(ops: Operators, x: Tensor) -> Tensor:
    return ops.sum(ops.cast(ops.abs(x - 500) < 100, "int64"), 0, False)


# Graphs of any length


def centring_blocks(ops: Operators, x: Tensor, operators: int) -> Tensor:
    for _ in range(operators // 5):
        x = ops.tanh((x - ops.mean(x, 1, True)) * 0.5) + x
    return x


def chain(ops: Operators, x: Tensor, operators: int) -> Tensor:
    y = x
    for _ in range(operators // 4):
        y = ops.tanh(y * 0.5) + x - 0.25
    return y
