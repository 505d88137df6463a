"""Networks: `Cell`, layers, losses and optimizers."""

from typing import TYPE_CHECKING

from msops import lazy

if TYPE_CHECKING:
    from msops.nn.cell import Cell as Cell
    from msops.nn.layer import *  # noqa: F403
    from msops.nn.learning_rate_schedule import *  # noqa: F403
    from msops.nn.loss import *  # noqa: F403
    from msops.nn.optim import *  # noqa: F403
    from msops.nn.wrap import *  # noqa: F403
else:
    lazy.defer(__name__)
