"""MindSpore's import path for the helpers that are no single operator, usually imported as `C`."""

from typing import TYPE_CHECKING

from msops import lazy

if TYPE_CHECKING:
    from msops.ops.functional import *  # noqa: F403
    from msops.ops.gradients import GradOperation as GradOperation
    from msops.ops.higher_order import HyperMap as HyperMap
    from msops.ops.higher_order import Map as Map
    from msops.ops.higher_order import MultitypeFuncGraph as MultitypeFuncGraph
else:
    lazy.defer(__name__)
