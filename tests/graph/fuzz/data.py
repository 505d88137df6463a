"""The inputs of random programs. Printed programs import these functions."""

import numpy as np

from msops import Tensor

from ...ops.arrays import LAYOUTS, random_array, random_index

OWNED = "owned"  # a layout: memory that NumPy has never seen, so that reading it need not flush an Assign


def _values(rng, shape, dtype):
    """Special values turn every long sum into NaN, so most arrays have none. Small integers give ties."""
    style, kind = rng.integers(4), np.dtype(dtype).kind
    if style == 0 or kind == "b":
        return random_array(rng, shape, dtype)
    if style == 1:
        return rng.integers(0 if kind == "u" else -2, 4, shape).astype(dtype)
    if kind == "f":
        return rng.normal(style - 2, 1, shape).astype(dtype)
    return rng.integers(0 if kind == "u" else -100, 100, shape).astype(dtype)


def _laid_out(array, layout):
    return Tensor(array) if layout == OWNED else Tensor.from_numpy(LAYOUTS[layout](array))


def tensor(rng, shape, dtype, layout=OWNED):
    return _laid_out(_values(rng, shape, dtype), layout)


def smooth(rng, shape, dtype, layout):
    return _laid_out(rng.normal(0, 1, shape).astype(dtype), layout)


def index(rng, shape, length, dtype, layout):
    return _laid_out(random_index(rng, shape, length, dtype), layout)


def scalar(rng, kind):
    if kind == "bool":
        return bool(rng.integers(2))
    if kind == "positive":
        return int(rng.integers(1, 10))
    if kind == "int":
        return int(rng.choice([0, 1, -1, 2, rng.integers(-128, 128)]))
    return float(rng.choice([0.0, -0.0, 1.0, 0.1, *np.round(rng.normal(0, 2, 4), 2)]))
