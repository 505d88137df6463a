"""JAX under `jit`. It has no strided arrays, so it gets the base array and takes the view in the compiled function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..cases import Case
from ..inputs import Array
from ..operators import Function, Operators
from . import Call, require_quick_top_k
from .numpy_peer import along, leading_part, reductions

_configure: Function = jax.config.update
_configure("jax_enable_x64", True)
_configure("jax_platforms", "cpu")


def _cosh(x: Any) -> Any:
    return jnp.cosh(x if x.dtype.kind == "f" else x.astype(jnp.float32))


def _index_fill(x: Any, dim: int, index: Any, value: float) -> Any:
    return x.at[along(x, dim, index)].set(value)


def _gather(x: Any, dim: int, index: Any) -> Any:
    return jnp.take_along_axis(leading_part(x, dim, index), index, dim)


def _kthvalue(x: Any, k: int, dim: int) -> tuple[Any, Any]:
    reverse_order: Function = jnp.negative if x.dtype.kind == "f" else jnp.invert
    values, indices = jax.lax.top_k(reverse_order(jnp.moveaxis(x, dim, -1)), k)
    return reverse_order(values[..., -1]), indices[..., -1]


OPERATORS = Operators.of(
    jnp,
    cosh=_cosh,
    index_fill=_index_fill,
    gather=_gather,
    kthvalue=_kthvalue,
    erf=jax.lax.erf,
    relu=jax.nn.relu,
    rsqrt=jax.lax.rsqrt,
    sigmoid=jax.nn.sigmoid,
    cast=jnp.astype,
    softmax=jax.nn.softmax,
    log_softmax=jax.nn.log_softmax,
    concat=jnp.concatenate,
    **reductions(jnp),
)


def _instruction_set() -> str:
    """XLA does not say which it uses, but a compiled function holds its list of LLVM's features."""
    code = jax.jit(jnp.cosh).lower(np.ones(4096, np.float32)).compile().runtime_executable().serialize()
    return next((name for name in ("avx512f", "avx2") if f"+{name}".encode() in code), "no AVX2")


def describe() -> str:
    return f"{jax.__version__}, x64, {_instruction_set()}"


def calls(case: Case, bases: Sequence[Array], columns: Sequence[str]) -> list[Call]:
    require_quick_top_k(case)
    function = case.bind(OPERATORS)
    compiled = jax.jit(lambda *arrays: function(*case.arguments(arrays)))

    def run(*arrays: Any) -> Any:
        result = compiled(*arrays)
        # One executable's results finish together, and the method is quicker than jax.block_until_ready.
        (result[0] if isinstance(result, tuple) else result).block_until_ready()
        return result

    return [Call(run, tuple(jnp.asarray(base) for base in bases), np.asarray)]
