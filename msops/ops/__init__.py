"""Operators: every Primitive of `operations`, and every function of `functional` and `composite`."""

from typing import TYPE_CHECKING

from msops import lazy

if TYPE_CHECKING:
    from msops.ops import composite as composite
    from msops.ops import functional as functional
    from msops.ops import operations as operations
    from msops.ops.composite import *  # noqa: F403
    from msops.ops.custom import kernel_op as kernel_op
    from msops.ops.custom import scalar_op as scalar_op
    from msops.ops.operations import Custom as Custom
    from msops.ops.operations import Partial as Partial
    from msops.ops.operations import StopGradient as StopGradient
    from msops.ops.primitive import Primitive as Primitive
    from msops.ops.primitive import PrimitiveWithCheck as PrimitiveWithCheck
    from msops.ops.primitive import PrimitiveWithInfer as PrimitiveWithInfer
    from msops.ops.primitive import prim_attr_register as prim_attr_register
    from msops.ops.primitives import *  # noqa: F403

_MIRRORS = (
    "auto_generate", "auto_generate.gen_ops_def", "auto_generate.gen_ops_prim", "composite.base", "composite.math_ops",
    "function", "function.array_func", "function.clip_func", "function.debug_func", "function.math_func",
    "function.nn_func", "function.other_func", "function.parameter_func", "function.random_func",
    "operations.debug_ops", "operations.image_ops", "operations.manually_defined", "operations.other_ops",
    "operations.random_ops",
)  # fmt: skip
lazy.mirror(__name__, *[f"{__name__}.{path}" for path in _MIRRORS])
lazy.defer(__name__)
