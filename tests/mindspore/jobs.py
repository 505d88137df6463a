"""The calls to compare: from each operator's record, and each public signature."""

import inspect
import itertools
import zlib

import numpy as np

import msops
from msops.ops import functions, primitives

from ..ops.arrays import ALL_DTYPES, array_positions, map_arrays, random_array, replaced

SHAPES = [(7,), (3, 4), (2, 3, 4, 5), ()]


def _ordinary(rng, array, domain):
    if array.dtype.kind == "b":
        return array
    plain = rng.uniform(*domain, array.shape) if array.dtype.kind == "f" else array % 7 + 1
    is_sorted = array.ndim and array.size > 3 and np.array_equal(array, np.sort(array), equal_nan=True)
    return np.asarray(np.sort(plain) if is_sorted else plain).astype(array.dtype)  # a search needs the order kept


def _ordinary_calls(record, rng, dtype, count):
    """Samples without NaN, overflow or ties, in which the libraries have no excuse to differ."""
    domain = record.domain or (-2, 2)
    for shape in SHAPES:
        for args in itertools.islice(
            record.samples(rng, _ordinary(rng, random_array(rng, shape, dtype), domain)), count
        ):
            for at in array_positions(args):
                is_wide = args[at].dtype.kind in "iu" and args[at].size and abs(args[at].astype(float)).max() > 30
                if at not in record.constants and (args[at].dtype.kind == "f" or is_wide):
                    args = replaced(args, at, _ordinary(rng, args[at], domain))
            yield args


def of_record(record):
    """Yields what each job is about, and the job."""
    rng = np.random.default_rng(zlib.crc32(record.name.encode()))
    for dtype in record.dtypes:
        for args in _ordinary_calls(record, rng, dtype, 6 if dtype == record.main_dtype else 1):
            yield f"values {dtype}", ("values", record.primitive, args)
    for args in record.calls(rng, [(67,), (0, 3)]):
        yield "special values", ("values", record.primitive, map_arrays(np.copy, args))
    for name, spelling in record.spellings.items():
        for args in itertools.islice(_ordinary_calls(record, rng, record.main_dtype, 2), 4):
            yield f"spelling {name}", ("values", lambda spelling=spelling: spelling, args)
    x, *rest = record.example_args()
    for dtype in sorted(set(ALL_DTYPES) - set(record.dtypes)):
        same = map_arrays(
            lambda array, dtype=dtype: array.astype(dtype) if array.dtype == x.dtype else array, (x, *rest)
        )
        yield f"refused {dtype}", ("values", record.primitive, same)
    for bad in record.bad_inputs:
        yield f"bad {bad.name}", ("values", record.primitive, record.example_args(**bad.changes))
    if record.domain and "float32" in record.dtypes:
        for args in _ordinary_calls(record, rng, "float32", 3):
            places = [at for at in array_positions(args) if args[at].dtype.kind == "f" and at not in record.constants]
            yield "gradients", ("gradients", record.primitive, args, places)


def signatures():
    """Yields the paths of the public functions, constructors and methods."""
    yield from (f"ops.{name}" for name in functions.__all__)
    for name in primitives.__all__:
        if getattr(primitives, name).__init__ is not msops.ops.Primitive.__init__:
            yield f"ops.{name}.__init__"
    for name, thing in vars(msops.nn).items():
        if inspect.isclass(thing) and not name.startswith("_"):
            yield f"nn.{name}.__init__"
    yield from (f".{name}" for name in msops.__all__ if inspect.isfunction(getattr(msops, name)))
    for cls in (".Tensor", ".Parameter", "nn.Cell"):
        holder = getattr(msops.nn if cls == "nn.Cell" else msops, cls.partition(".")[2])
        names = vars(holder) if cls == ".Parameter" else dir(holder)
        yield from (f"{cls}.{name}" for name in names if name[0] != "_" and inspect.isfunction(getattr(holder, name)))
