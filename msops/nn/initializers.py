"""The first values of Parameters.

As in MindSpore, a random initializer takes its seed from `numpy.random`, so both `set_seed` and `numpy.random.seed`
make it repeatable. Our own kernels draw the numbers. Public models import `_assignment` and the `_calculate` functions.
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from msops.dtype import float32, float64, pytype_to_dtype
from msops.errors import complaint
from msops.graph.types import Array, Shape, tensor_type
from msops.ops import arguments, checks, functions
from msops.ops.applying import apply
from msops.ops.random_ops.drawing import Distribution, StandardNormal, UniformReal
from msops.ops.random_ops.streams import Stream
from msops.ops.recording import wrap
from msops.ops.tensor import Tensor
from msops.ops.writes import apply_into
from msops.runtime.buffers import allocator

__all__ = [
    "Constant", "Dirac", "HeNormal", "HeUniform", "Identity", "Initializer", "Normal", "One", "Orthogonal",
    "TruncatedNormal", "Uniform", "VarianceScaling", "XavierNormal", "XavierUniform", "Zero", "initializer",
]  # fmt: skip

Init: TypeAlias = "Tensor | Initializer | str | float"

_FARTHEST_NORMAL = 6.7  # standard deviations; `StandardNormal` gives nothing beyond
_TRUNCATED_DEVIATION = 0.87962566103423978  # of a standard normal within [-2, 2]
_GAINS = {"linear": 1, "sigmoid": 1, "tanh": 5 / 3, "relu": math.sqrt(2)} | {
    f"conv{kind}{rank}d": 1 for kind in ("", "_transpose") for rank in (1, 2, 3)
}


class Initializer:
    """Subclass it and write `_initialize(arr)`, which fills a NumPy array in place.

    If `seed` is set, a random initializer gives the same numbers each time.
    """

    seed: int | None = None

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def _initialize(self, arr: Array) -> None:
        raise NotImplementedError(f"For 'Initializer', the class '{type(self).__name__}' must define '_initialize'.")

    def __call__(self, arr: Array) -> None:
        return self._initialize(arr)

    def _key(self) -> int:
        return int(np.random.randint(1, 1 << 63, dtype=np.int64)) if self.seed is None else Stream(self.seed).key()

    def _draw(self, arr: Array, op: type[Distribution], scale: float, shift: float) -> None:
        operands = self._key(), float(scale), float(shift)
        if arr.dtype == np.float32 and arr.flags.c_contiguous and arr.flags.aligned:
            apply_into([Tensor.from_numpy(arr)], "arr", op, (arr.shape, float32), *operands)
        else:
            arr[...] = apply(op, (arr.shape, float32), *operands).asnumpy()

    def _uniform(self, arr: Array, bound: float) -> None:
        self._draw(arr, UniformReal, 2 * bound, -bound)

    def _normal(self, arr: Array, sigma: float, mean: float = 0.0) -> None:
        if sigma < 0:
            raise ValueError(complaint(type(self).__name__, "sigma", "0 or more", sigma))
        self._draw(arr, StandardNormal, sigma, mean)

    def _truncated_normal(self, arr: Array, sigma: float, mean: float, a: float, b: float) -> None:
        """Uniform numbers, through the inverse of the distribution function."""
        if not a < b:
            raise ValueError(complaint(type(self).__name__, "a", f"less than 'b', which is {b}", a))
        if sigma <= 0 or min(mean - a, b - mean) > _FARTHEST_NORMAL * sigma:
            return self._normal(arr, sigma, mean)
        spread = float(sigma) * math.sqrt(2)
        low, high = math.erf((a - mean) / spread), math.erf((b - mean) / spread)
        shares = apply(UniformReal, (arr.shape, float64), self._key(), high - low, low)
        arr[...] = (functions.erfinv(shares) * spread + mean).clamp(a, b).asnumpy()


def _assignment(arr: Array, num: Any) -> Array:
    """Fill an array with a number or another array."""
    arr[...] = num
    return arr


def _calculate_fan_in_and_fan_out(shape: Sequence[int]) -> tuple[int, int]:
    """How many inputs reach an output of a weight of the shape (out, in, *kernel), and the reverse."""
    if len(shape) < 2:
        raise ValueError(complaint("initializer", "shape", "of two or more axes, to have a fan-in", tuple(shape)))
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def _calculate_in_and_out(arr: Array) -> tuple[int, int]:
    return _calculate_fan_in_and_fan_out(arr.shape)


def _calculate_correct_fan(shape: Sequence[int], mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(complaint("initializer", "mode", "'fan_in' or 'fan_out'", repr(mode)))
    return _calculate_fan_in_and_fan_out(shape)[mode.lower() == "fan_out"]


def _calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for what an activation does to the variance. `param` is a leaky ReLU's slope."""
    if nonlinearity in _GAINS:
        return _GAINS[nonlinearity]
    if nonlinearity != "leaky_relu":
        raise ValueError(complaint("initializer", "nonlinearity", f"'leaky_relu' or in {[*_GAINS]}", nonlinearity))
    if isinstance(param, bool) or not isinstance(param, int | float | None):
        raise ValueError(complaint("initializer", "negative_slope", "a number", repr(param)))
    return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))


class Constant(Initializer):
    """`value` everywhere."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _initialize(self, arr: Array) -> None:
        arr[...] = np.asarray(self.value)


class Zero(Initializer):
    """Zeros."""

    def _initialize(self, arr: Array) -> None:
        arr.fill(0)


class One(Initializer):
    """Ones."""

    def _initialize(self, arr: Array) -> None:
        arr.fill(1)


class Uniform(Initializer):
    """Uniform numbers between `-scale` and `scale`."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _initialize(self, arr: Array) -> None:
        self._uniform(arr, self.scale)


class Normal(Initializer):
    """Normal numbers with the standard deviation `sigma`."""

    def __init__(self, sigma: float = 0.01, mean: float = 0.0) -> None:
        super().__init__(sigma=sigma, mean=mean)
        self.sigma, self.mean = sigma, mean

    def _initialize(self, arr: Array) -> None:
        self._normal(arr, self.sigma, self.mean)


class TruncatedNormal(Initializer):
    """Normal numbers that lie in [a, b]. As in MindSpore, the bounds are values, and do not scale with `sigma`."""

    def __init__(self, sigma: float = 0.01, mean: float = 0.0, a: float = -2.0, b: float = 2.0) -> None:
        super().__init__(sigma=sigma, mean=mean, a=a, b=b)
        self.sigma, self.mean, self.a, self.b = sigma, mean, a, b

    def _initialize(self, arr: Array) -> None:
        self._truncated_normal(arr, self.sigma, self.mean, self.a, self.b)


class _Xavier(Initializer):
    def __init__(self, gain: float = 1) -> None:
        super().__init__(gain=gain)
        self.gain = gain

    def _deviation(self, arr: Array) -> float:
        return self.gain * math.sqrt(2 / sum(_calculate_in_and_out(arr)))


class XavierNormal(_Xavier):
    """Normal numbers with the standard deviation `gain * sqrt(2 / (fan_in + fan_out))`."""

    def _initialize(self, arr: Array) -> None:
        self._normal(arr, self._deviation(arr))


class XavierUniform(_Xavier):
    """Uniform numbers with the standard deviation of `XavierNormal`."""

    def _initialize(self, arr: Array) -> None:
        self._uniform(arr, math.sqrt(3) * self._deviation(arr))


class _He(Initializer):
    def __init__(self, negative_slope: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> None:
        super().__init__(negative_slope=negative_slope, mode=mode, nonlinearity=nonlinearity)
        self.negative_slope, self.mode, self.nonlinearity = negative_slope, mode, nonlinearity

    def _deviation(self, arr: Array) -> float:
        fan = _calculate_correct_fan(arr.shape, self.mode)
        return _calculate_gain(self.nonlinearity, self.negative_slope) / math.sqrt(fan)


class HeNormal(_He):
    """Normal numbers with the standard deviation `gain / sqrt(fan)`, for the gain of the `nonlinearity`."""

    def _initialize(self, arr: Array) -> None:
        self._normal(arr, self._deviation(arr))


class HeUniform(_He):
    """Uniform numbers with the standard deviation of `HeNormal`."""

    def _initialize(self, arr: Array) -> None:
        self._uniform(arr, math.sqrt(3) * self._deviation(arr))


class VarianceScaling(Initializer):
    """Numbers with the variance `scale / fan`, where `mode` picks the fan-in, the fan-out or their mean."""

    def __init__(self, scale: float = 1.0, mode: str = "fan_in", distribution: str = "truncated_normal") -> None:
        super().__init__(scale=scale, mode=mode, distribution=distribution)
        if scale <= 0:
            raise ValueError(complaint("VarianceScaling", "scale", "positive", scale))
        for name, given, known in (
            ("mode", mode, ("fan_in", "fan_out", "fan_avg")),
            ("distribution", distribution, ("uniform", "truncated_normal", "untruncated_normal")),
        ):
            if given not in known:
                raise ValueError(complaint("VarianceScaling", name, f"one of {known}", repr(given)))
        self.scale, self.mode, self.distribution = scale, mode, distribution

    def _initialize(self, arr: Array) -> None:
        fan_in, fan_out = _calculate_in_and_out(arr)
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        sigma = math.sqrt(self.scale / fan)
        if self.distribution == "uniform":
            self._uniform(arr, math.sqrt(3) * sigma)
        elif self.distribution == "untruncated_normal":
            self._normal(arr, sigma)
        else:
            sigma /= _TRUNCATED_DEVIATION
            self._truncated_normal(arr, sigma, 0.0, -2 * sigma, 2 * sigma)


class Identity(Initializer):
    """A matrix with ones on its diagonal."""

    def _initialize(self, arr: Array) -> None:
        if arr.ndim != 2:
            raise ValueError(complaint("Identity", "shape", "of two axes", arr.shape))
        arr.fill(0)
        np.fill_diagonal(arr, 1)


class Dirac(Initializer):
    """The weight of a convolution that passes on as many channels of each group as it can."""

    def __init__(self, groups: int = 1) -> None:
        super().__init__(groups=groups)
        self.groups = groups

    def _initialize(self, arr: Array) -> None:
        if not 3 <= arr.ndim <= 5 or len(arr) % self.groups:
            expected = f"of 3 to 5 axes, the first a multiple of {self.groups}"
            raise ValueError(complaint("Dirac", "shape", expected, arr.shape))
        arr.fill(0)
        for group in np.split(arr, self.groups):
            np.fill_diagonal(group[:, :, *[size // 2 for size in arr.shape[2:]]], 1)


class Orthogonal(Initializer):
    """`gain` times a random matrix with orthonormal rows or columns. All axes after the first count as one."""

    def __init__(self, gain: float = 1.0) -> None:
        super().__init__(gain=gain)
        self.gain = gain

    def _initialize(self, arr: Array) -> None:
        if arr.ndim < 2:
            raise ValueError(complaint("Orthogonal", "shape", "of two or more axes", arr.shape))
        rows, columns = len(arr), arr.size // len(arr)
        tall = np.empty((max(rows, columns), min(rows, columns)), np.float32)
        self._normal(tall, 1.0)
        q, r = np.linalg.qr(tall)
        q *= np.copysign(self.gain, r.diagonal())  # or the factorisation's choice of signs would show
        arr[...] = (q.T if rows < columns else q).reshape(arr.shape)


_BY_NAME: dict[str, type[Initializer]] = {
    "zeros": Zero, "ones": One, "xavier_normal": XavierNormal, "xavier_uniform": XavierUniform, "he_normal": HeNormal,
    "he_uniform": HeUniform,
}  # fmt: skip
_BY_NAME |= {
    kind.__name__.lower(): kind
    for kind in (*_BY_NAME.values(), Uniform, Normal, TruncatedNormal, VarianceScaling, Identity, Dirac, Orthogonal)
}


def initializer(init: Init, shape: int | Sequence[int] | None = None, dtype: Any = float32) -> Tensor:
    """A Tensor that is filled by an `Initializer`, by the one of a name such as "he_uniform", or with a number.

    A Tensor for `init` is checked against `shape`, and returned.

    >>> from msops.common.initializer import initializer
    >>> initializer("ones", [1, 2]).tolist()
    [[1.0, 1.0]]
    """
    sizes: Shape | None = None if shape is None else arguments.integers("initializer", "shape", shape)
    if isinstance(init, Tensor):
        if sizes not in (None, init.shape):
            raise ValueError(complaint("initializer", "init", f"of the shape {sizes}", init.shape))
        return init
    if isinstance(init, str):
        if init.lower() not in _BY_NAME:
            raise ValueError(complaint("initializer", "init", f"one of {[*_BY_NAME]}", repr(init)))
        init = _BY_NAME[init.lower()]()
    elif isinstance(init, numbers.Number):
        init = Constant(init)
    if not isinstance(init, Initializer):
        expected = "a Tensor, an Initializer, a string or a number"
        raise TypeError(complaint("initializer", "init", expected, checks.describe(init)))
    if sizes is None or min(sizes, default=1) < 1:
        raise ValueError(complaint("initializer", "shape", "positive sizes", shape))
    layout = tensor_type(pytype_to_dtype(dtype), sizes)
    array = allocator(layout)()
    if type(init).__module__ != __name__:  # it may leave some elements alone
        array.fill(0)
    init(array.view())
    result: Tensor = wrap(layout, array)
    return result
