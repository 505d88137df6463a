"""MindSpore's import path for `msops.dtype`."""

from msops.dtype import *  # noqa: F403
from msops.dtype import __all__ as __all__
