"""NumPy's functions on Tensors, with MindSpore's defaults: Python's integers become int32 and its floats float32.

Each is a few operators, so it is recorded, fused and differentiated as they are.
"""

from math import e, inf, nan, pi

from msops import missing
from msops.dtype import bool_, float16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64
from msops.numpy import arranging, creating, maths, padding
from msops.numpy.arranging import *  # noqa: F403
from msops.numpy.creating import *  # noqa: F403
from msops.numpy.maths import *  # noqa: F403
from msops.numpy.padding import *  # noqa: F403

float_, int_, uint = float32, int32, uint32
PINF, NINF, newaxis = inf, -inf, None

__all__ = [
    "NINF", "PINF", "bool_", "e", "float16", "float32", "float64", "float_", "inf", "int8", "int16", "int32", "int64",
    "int_", "nan", "newaxis", "pi", "uint", "uint8", "uint16", "uint32", "uint64",
]  # fmt: skip
__all__ += arranging.__all__
__all__ += creating.__all__
__all__ += maths.__all__
__all__ += padding.__all__


def __getattr__(name: str) -> object:
    return missing.explain(__name__, name, depth=2)
