"""MindSpore's import paths for things that are defined elsewhere."""

from msops.common import dtype
from msops.common.dtype import *  # noqa: F403
from msops.common.parameter import Parameter
from msops.common.tensor import Tensor

__all__ = ["Parameter", "Tensor", "dtype"]
__all__ += dtype.__all__
