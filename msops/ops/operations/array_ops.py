"""One of MindSpore's import paths for Primitives. Each path has them all."""

from msops.ops.primitives import *  # noqa: F403
from msops.ops.primitives import __all__ as __all__
