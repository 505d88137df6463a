"""MindSpore's import path for `msops.dtype`."""

from msops.dtype import *  # noqa: F403
from msops.dtype import __all__ as __all__
from msops.dtype import all_types, bool, float, float_type, int, int_type, number_type, signed_type, uint_type  # noqa: F401
