"""MindSpore-style operators and graphs, compiled to Numba kernels for the CPU."""

import importlib
from typing import TYPE_CHECKING, Any

from msops import common, context, dtype, missing, nn, ops
from msops.context import COMPATIBLE, GRAPH_MODE, LAX, PYNATIVE_MODE, STRICT, get_context, set_context, set_device
from msops.diagnostics.explaining import explain
from msops.diagnostics.profiling import profile
from msops.dtype import *  # noqa: F403
from msops.dtype import bool as bool
from msops.dtype import float as float
from msops.dtype import int as int
from msops.ops.gradients import grad, mutable, value_and_grad
from msops.ops.jit import jit, jit_class, lazy_inline
from msops.ops.parameter import Parameter, ParameterTuple
from msops.ops.primitive import constexpr
from msops.ops.random_ops.streams import get_seed, set_seed
from msops.ops.tensor import Tensor, is_tensor, tensor
from msops.runtime.buffers import empty_cache

__version__ = "0.1.0"

from_dlpack, from_numpy = Tensor.from_dlpack, Tensor.from_numpy

__all__ = [
    "COMPATIBLE", "GRAPH_MODE", "LAX", "PYNATIVE_MODE", "STRICT", "Parameter", "ParameterTuple", "Tensor", "common",
    "constexpr", "context", "dtype", "empty_cache", "explain", "from_dlpack", "from_numpy", "get_context", "get_seed",
    "grad", "is_tensor", "jit", "jit_class", "lazy_inline", "mutable", "nn", "ops", "profile", "set_context",
    "set_device", "set_seed", "tensor", "value_and_grad",
]  # fmt: skip
__all__ += dtype.__all__

if TYPE_CHECKING:
    from msops import log as log
    from msops import train as train
    from msops.train import load_checkpoint as load_checkpoint
    from msops.train import load_param_into_net as load_param_into_net
    from msops.train import save_checkpoint as save_checkpoint
else:

    def __getattr__(name: str) -> Any:
        """Modules that few programs need load on first use."""
        if name in ("log", "numpy", "train"):
            return importlib.import_module(f"msops.{name}")
        if name in ("load_checkpoint", "load_param_into_net", "save_checkpoint"):
            return getattr(importlib.import_module("msops.train"), name)
        return missing.explain(__name__, name, depth=2)

    missing.watch(
        common, common.api, common.dtype, context, dtype, nn, ops, ops.composite, ops.functional, ops.operations,
        ops.operations.array_ops, ops.operations.math_ops, ops.operations.nn_ops, ops.primitive,
    )  # fmt: skip
