"""What a record is."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import ALL_DTYPES, random_array

BAD_INDEX = (IndexError, RuntimeError)  # the error must be both


@dataclass(frozen=True)
class Bad:
    """A call that must fail: the record's example with some arguments changed."""

    name: str
    changes: dict
    error: type | tuple[type, ...]
    fragments: tuple = ()  # the offending values, which the message must show


X_NONE = Bad("x_none", {"x": None}, TypeError)


@dataclass(frozen=True, kw_only=True)
class Record:
    """What the generic tests know of an operator. All its callables take the Primitive's positional arguments."""

    primitive: Callable  # the class, `configured(...)` or `function_only(...)`
    spellings: dict[str, Callable]  # the other ways; a wrapped `ops.name` is keyed "ops.name"
    dtypes: tuple[str, ...]  # of the first input; all others must be refused
    numpy_reference: Callable
    loop_reference: Callable | None = None  # a second opinion, where NumPy's is not plainly right
    samples: Callable  # see samples.py
    example: dict  # one valid call, by argument name, with results of rank 1 or more
    bad_inputs: tuple[Bad, ...]
    out_function: Callable | None = None  # the function that takes `out=`
    view: bool = False  # whether the result may share the first input's memory
    large_results: bool = True  # whether a large input gives a new result of about its size
    max_ulp: int | None = None  # None demands the reference's bits, NaN payloads included; or `Scaled(n)`
    thorough: bool = True  # whether it has kernels of its own, which get the slow tests of sizes and memory
    #: The range of float inputs in which finite differences are checked, or None if it has no gradient
    domain: tuple[float, float] | None = (-2.0, 2.0)
    constants: tuple[int, ...] = ()  # the positions of float arrays that keep their samples and get no gradient

    def __post_init__(self):
        object.__setattr__(self, "loop_reference", self.loop_reference or self.numpy_reference)

    @property
    def name(self):
        return self.primitive.__name__

    @property
    def main_dtype(self):
        """The dtype for tests that are not about dtypes, so that they share compiled kernels."""
        return self.example_args()[0].dtype.name

    def example_args(self, **changes):
        return tuple({**self.example, **changes}.values())

    def calls(self, rng, shapes, dtype=None):
        """Yields the sample argument tuples for a random first input of each shape."""
        for shape in shapes:
            yield from self.samples(rng, random_array(rng, shape, dtype or self.main_dtype))


def configured(primitive, call):
    """Stands for a Primitive whose constructor takes some of the arguments. `call` gets the class, then all of them."""
    return functools.wraps(primitive, updated=())(lambda: functools.partial(call, primitive))


def function_only(function):
    """Stands for the Primitive of an operator that has none."""
    return functools.wraps(function)(lambda: function)


class Scaled(int):
    """A tolerance in ulps of the largest element, for results of sums whose terms may cancel."""


def method(name):
    """The spelling `x.name(...)`."""
    return lambda x, *args: getattr(x, name)(*args)


def matrix(dtype):
    return np.arange(12).reshape(3, 4).astype(dtype)


def light(primitive, spellings, reference, samples, example, *bad_inputs, **options):
    """The record of an operator that takes every dtype and has no kernels of its own."""
    return Record(
        primitive=primitive,
        spellings=spellings,
        numpy_reference=reference,
        samples=samples,
        example={"x": matrix("float32"), **example},
        bad_inputs=bad_inputs,
        thorough=False,
        **{"dtypes": ALL_DTYPES, **options},
    )
