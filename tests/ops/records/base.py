"""What a record is."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import random_array

BAD_INDEX = (IndexError, RuntimeError)  # the error must be both


@dataclass(frozen=True)
class Bad:
    """A call that must fail: the record's example with some arguments changed."""

    name: str
    changes: dict
    error: type | tuple[type, ...]
    fragments: tuple = ()  # the offending values, which the message must show


@dataclass(frozen=True)
class Record:
    """What the generic tests know of an operator. All its callables take the Primitive's positional arguments."""

    primitive: Callable  # the class, or `configured(...)`
    spellings: dict[str, Callable]  # every way to call it but the Primitive
    dtypes: tuple[str, ...]  # of the first input; all others must be refused
    loop_reference: Callable
    numpy_reference: Callable
    samples: Callable  # see samples.py
    example: dict  # one valid call, by argument name, with results of rank 1 or more
    bad_inputs: tuple[Bad, ...]
    out_function: Callable | None = None  # the function that takes `out=`
    view: bool = False  # whether the result may share the first input's memory
    large_results: bool = True  # whether a large input gives a new result of about its size
    max_ulp: int | None = None  # None demands the reference's bits, NaN payloads included
    thorough: bool = True  # False skips the tests of layouts, sizes and memory, which a similar operator passes for it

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


def method(name):
    """The spelling `x.name(...)`."""
    return lambda x, *args: getattr(x, name)(*args)


def matrix(dtype):
    return np.arange(12).reshape(3, 4).astype(dtype)
