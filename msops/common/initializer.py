"""See `msops.nn.initializers`. Public models use the helpers with an underscore too."""

from msops.nn.initializers import *  # noqa: F403
from msops.nn.initializers import __all__ as __all__
from msops.nn.initializers import _assignment as _assignment
from msops.nn.initializers import _calculate_correct_fan as _calculate_correct_fan
from msops.nn.initializers import _calculate_fan_in_and_fan_out as _calculate_fan_in_and_fan_out
from msops.nn.initializers import _calculate_gain as _calculate_gain
from msops.nn.initializers import _calculate_in_and_out as _calculate_in_and_out
