"""Test data: dtypes, random values and memory layouts. NumPy only."""

import numpy as np

SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = SIGNED + UNSIGNED
FLOATS = ("float16", "float32", "float64")
ALL_DTYPES = ("bool", *INTEGERS, *FLOATS)
INDEX_DTYPES = ("int32", "int64")
ONE_PER_WIDTH = ("int8", "float16", "float32", "int64")
MAX_RANK = 64 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 32


def bits(array):
    """The elements' bit patterns, which tell -0.0 from 0.0 and one NaN from another."""
    return array.view(f"{array.dtype.byteorder}u{array.itemsize}")


def special_values(dtype):
    """The values of `dtype` that kernels tend to get wrong."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([low, low + 1, 0, 1, high // 2, high // 2 + 1, high - 1, high], dtype)
    info = np.finfo(dtype)
    positive = np.array([np.nan, np.nan, np.inf, 0, 1, info.max, info.tiny, info.smallest_subnormal], dtype)
    bits(positive)[:1] |= 5  # a NaN with a payload
    return np.concatenate([positive, -positive])


def random_array(rng, shape, dtype):
    """Random values, about one in sixteen of them special. Integers span their whole range."""
    dtype = np.dtype(dtype)
    size = int(np.prod(shape, dtype=np.int64))
    if dtype.kind == "b":
        flat = rng.integers(0, 2, size, dtype)
    elif dtype.kind == "f":
        flat = (rng.random(size, np.float64 if dtype.itemsize == 8 else np.float32) * 24 - 12).astype(dtype)
    else:
        flat = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size, dtype, endpoint=True)
    count = rng.binomial(size, 1 / 16)
    if count:
        flat[rng.integers(0, size, count)] = rng.choice(special_values(dtype), count)
    return flat.reshape(shape)


def random_index(rng, shape, length, dtype=None):
    """Valid indices of either sign into an axis of `length`."""
    return rng.integers(-length, max(length, 1), shape, dtype or str(rng.choice(INDEX_DTYPES)))


def junk(shape, dtype):
    """An array with a recognisable byte pattern, for memory that must be overwritten or left alone."""
    array = np.ones(shape, dtype)
    if array.dtype.kind != "b":
        array.reshape(-1).view(np.uint8)[:] = 0x5A
    return array


def owner(array):
    """The whole allocation behind a view."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def place(array, buffer, offset, strides=None):
    """A copy of `array` whose first element lies `offset` bytes into `buffer`."""
    view = np.ndarray(array.shape, array.dtype, buffer, offset, strides)
    view[...] = array
    return view


def past_cache_line(array, offset):
    """A contiguous copy that starts `offset` bytes after a 64-byte boundary, with spare bytes on both sides."""
    buffer = junk(array.nbytes + offset + 192, np.uint8)
    return place(array, buffer, 64 + -buffer.ctypes.data % 64 + offset)


def _embedded(array, step, margin):
    # Axes of length 1 get no padding, or a high rank would need an enormous parent.
    shape = [n * step + 2 * margin if n > 1 else n for n in array.shape]
    window = [slice(margin, margin + n * step, step) if n > 1 else slice(None) for n in array.shape]
    view = junk(shape, array.dtype)[(*window, ...)]
    view[...] = array
    return view


def _flipped(array):
    return array[(*[slice(None, None, -1)] * array.ndim, ...)]


def _rotated(array):
    return np.moveaxis(np.moveaxis(array, 0, -1).copy(), -1, 0) if array.ndim else array.copy()


def read_only(array):
    """A copy that refuses writes."""
    copy = array.copy()
    copy.flags.writeable = False
    return copy


def repeated(array, axis):
    """The first slice along `axis`, repeated through a stride of 0. Unlike other layouts, this changes the values."""
    if array.ndim == 0 or array.size == 0:
        return array.copy()
    copy = array.copy()
    strides = list(copy.strides)
    strides[axis] = 0
    return np.ndarray(copy.shape, copy.dtype, copy, 0, strides)


# Each layout maps an array to a new one of the same shape. `Tensor.from_numpy` must share the first two groups.
WRITABLE_LAYOUTS = {
    "contiguous": lambda array: array.copy(),
    "stepped": lambda array: _embedded(array, step=2, margin=0),
    "sliced": lambda array: _embedded(array, step=1, margin=1),
    "reversed": lambda array: _flipped(_flipped(array).copy()),
    "transposed": lambda array: array.copy(order="F"),
    "rotated": _rotated,
    "mixed": lambda array: _flipped(_embedded(_flipped(array).T, step=3, margin=1).T),
}
SHARED_LAYOUTS = {
    **WRITABLE_LAYOUTS,
    "stride0_first": lambda array: repeated(array, 0),
    "stride0_last": lambda array: repeated(array, -1),
    "read_only": read_only,
}
COPIED_LAYOUTS = {
    "unaligned": lambda array: past_cache_line(array, 1),
    "big_endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
}
LAYOUTS = {**SHARED_LAYOUTS, **COPIED_LAYOUTS}


def map_arrays(function, args):
    """`args` with `function` applied to each array."""
    return tuple(function(arg) if isinstance(arg, np.ndarray) else arg for arg in args)


def array_positions(args):
    """Where in `args` the arrays are."""
    return [position for position, arg in enumerate(args) if isinstance(arg, np.ndarray)]


def replaced(items, position, item):
    """The tuple `items` with one entry changed."""
    items = list(items)
    items[position] = item
    return tuple(items)


def channels_last(x):
    """The same images, with their channels last in memory."""
    return np.ascontiguousarray(x.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)
