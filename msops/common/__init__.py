"""MindSpore's import paths for things that are defined elsewhere."""

from msops import lazy as _lazy
from msops import missing
from msops.common import api as api
from msops.common import dtype as dtype
from msops.common import initializer as initializer
from msops.common.api import *  # noqa: F403
from msops.common.dtype import *  # noqa: F403
from msops.common.parameter import *  # noqa: F403
from msops.common.seed import get_seed as get_seed
from msops.common.seed import set_seed as set_seed
from msops.common.tensor import Tensor as Tensor
from msops.ops.nests import mutable as mutable
from msops.ops.tensor import Symbol as Symbol

missing.watch(__name__, api.__name__, dtype.__name__, initializer.__name__)
_lazy.mirror(__name__, f"{__name__}.jit_config", f"{__name__}.symbol")
