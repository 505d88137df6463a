"""Reductions. An `axis` of None or `()` means all axes."""

from msops.ops.reduce_ops.base import *  # noqa: F403
from msops.ops.reduce_ops.extremes import *  # noqa: F403
from msops.ops.reduce_ops.moments import *  # noqa: F403
from msops.ops.reduce_ops.norms import *  # noqa: F403
from msops.ops.reduce_ops.totals import *  # noqa: F403
