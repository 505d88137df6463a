"""MindSpore-style operators and graphs, compiled to Numba kernels for the CPU."""

from msops import common, context, dtype, nn, ops
from msops.context import GRAPH_MODE, PYNATIVE_MODE, get_context, set_context, set_device
from msops.diagnostics.explaining import explain
from msops.diagnostics.profiling import profile
from msops.dtype import *  # noqa: F403
from msops.ops.gradients import grad, mutable, value_and_grad
from msops.ops.jit import jit
from msops.ops.parameter import Parameter
from msops.ops.tensor import Tensor, tensor

__version__ = "0.1.0"

__all__ = [
    "GRAPH_MODE", "PYNATIVE_MODE", "Parameter", "Tensor", "common", "context", "dtype", "explain", "get_context",
    "grad", "jit", "mutable", "nn", "ops", "profile", "set_context", "set_device", "tensor", "value_and_grad",
]  # fmt: skip
__all__ += dtype.__all__
