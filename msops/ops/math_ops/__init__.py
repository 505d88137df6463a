"""Elementwise operators. `ops.functional` and `ops.operations.math_ops` list the public names."""

from msops.ops.math_ops.activations import *  # noqa: F403
from msops.ops.math_ops.arithmetic import *  # noqa: F403
from msops.ops.math_ops.channels import *  # noqa: F403
from msops.ops.math_ops.combinations import *  # noqa: F403
from msops.ops.math_ops.comparison import *  # noqa: F403
from msops.ops.math_ops.logic import *  # noqa: F403
from msops.ops.math_ops.powers import *  # noqa: F403
from msops.ops.math_ops.quotients import *  # noqa: F403
from msops.ops.math_ops.rectifiers import *  # noqa: F403
from msops.ops.math_ops.rounding import *  # noqa: F403
from msops.ops.math_ops.selection import *  # noqa: F403
from msops.ops.math_ops.transcendental import *  # noqa: F403
from msops.ops.math_ops.trigonometry import *  # noqa: F403
