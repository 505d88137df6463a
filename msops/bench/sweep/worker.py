"""The inside of one library's process for the sweep."""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..cases import Traffic
from ..inputs import Array
from ..libraries import GRAPH_CELL, PYNATIVE_CELL, TORCH_MODULE, Call, flipping
from ..timing import median_seconds, wait_until_quiet
from .entry import Entry, Inputs
from .traffic import least_traffic

BACKWARD, PYNATIVE_BACKWARD = "backward", "PyNative backward"
_INTERFACES = {"P.": "Primitive", "ops.": "function", "ms.": "function", "layer": "layer"}
_SAMPLED = 256  # elements of each result that the processes compare


def _interface(expression: str) -> str:
    return next((name for start, name in _INTERFACES.items() if expression.startswith(start)), "method")


def _first(result: Any) -> Any:
    return result[0] if isinstance(result, tuple | list) else result


def _leaves(result: Any) -> list[Array]:
    return [x for part in result for x in _leaves(part)] if isinstance(result, tuple | list) else [result.asnumpy()]


def _arrays(entry: Entry, inputs: Inputs) -> list[Array]:
    seed = zlib.crc32(entry.ours[0].encode())
    return [recipe.view(recipe.build_base((seed, at))) for at, recipe in enumerate(inputs.values())]


def _flips(entry: Entry, inputs: Inputs) -> dict[int, int]:
    """The axes of the reversed inputs whose elements torch's call needs. One that its layer holds is flipped ahead."""

    def reads(expression: str, name: str) -> bool:
        return bool(re.search(rf"(?<!len\()(?<!_like\()\b{name}\b(?!\.shape|\.numel|\.dtype)", expression))

    maker = entry.layers[1] if entry.layers else ""
    return {
        at: x.layout_axis
        for at, (name, x) in enumerate(inputs.items())
        if x.layout == "reversed" and reads(entry.torch, name) and not reads(maker, name)
    }


def _weights(like: Any) -> Array:
    """The result's gradient: the same in each process."""
    return np.random.default_rng(0).standard_normal(tuple(like.shape), np.float32)


class SweepWorker:
    def __init__(self, library: str) -> None:
        self._library, self._module = library, import_module(library)
        self._calls: dict[str, Call] = {}

    def _function(self, expression: str, inputs: Inputs, layer: object = None) -> Callable[..., Any]:
        module, names = self._module, {"np": np, "layer": layer}
        if self._library == "msops":
            import_module("msops.numpy")
            names |= {"ms": module, "nn": module.nn, "ops": module.ops, "P": module.ops.operations}
        elif self._library == "torch":
            names |= {"torch": module, "F": module.nn.functional}
        function: Callable[..., Any] = eval(f"lambda {', '.join(inputs)}: {expression}", names)
        return function

    def _layer(self, entry: Entry, inputs: Inputs, args: Sequence[Any]) -> object:
        return entry.layers and self._function(entry.layers[self._library == "torch"], inputs)(*args)

    def _of_msops(self, entry: Entry, inputs: Inputs, arrays: list[Array], by: list[int]) -> dict[str, Call]:
        ms = self._module
        args = tuple([ms.Tensor(x) if x.flags.c_contiguous else ms.Tensor.from_numpy(x) for x in arrays])
        layer = self._layer(entry, inputs, args)
        functions = {_interface(text): self._function(text, inputs, layer) for text in entry.ours[::-1]}
        main = functions[_interface(entry.ours[0])]
        cell = type("Net", (ms.nn.Cell,), {"construct": staticmethod(functions.get("Primitive", main))})()
        graph, eager = (partial(ms.set_context, mode=mode) for mode in (ms.GRAPH_MODE, ms.PYNATIVE_MODE))
        calls = {name: Call(function, args, np.asarray) for name, function in reversed(functions.items())}
        calls |= {GRAPH_CELL: Call(cell, args, np.asarray, graph), PYNATIVE_CELL: Call(cell, args, np.asarray, eager)}
        if by:
            result = _first(main(*args))
            first = main if isinstance(main(*args), ms.Tensor) else lambda *args: main(*args)[0]
            both = ms.value_and_grad(first, tuple(by), sens_param=True)
            sens = ms.Tensor(_weights(result), result.dtype)
            calls[BACKWARD] = Call(both, (*args, sens), np.asarray, graph)
            calls[PYNATIVE_BACKWARD] = calls[BACKWARD]._replace(enter=eager)
        return calls

    def _of_torch(self, entry: Entry, inputs: Inputs, arrays: list[Array], by: list[int]) -> dict[str, Call]:
        torch, flips = self._module, _flips(entry, inputs)
        arrays = [np.flip(x, flips[at]) if at in flips else x for at, x in enumerate(arrays)]
        args = tuple([torch.from_numpy(x if min(x.strides, default=0) >= 0 else x.copy()) for x in arrays])
        function = self._function(entry.torch, inputs, self._layer(entry, inputs, args))
        forward = flipping(function, flips)
        module = type("Net", (torch.nn.Module,), {"forward": staticmethod(forward)})()
        calls = {"torch": Call(forward, args, np.asarray), TORCH_MODULE: Call(module, args, np.asarray)}
        if by:
            leaves = tuple([x.detach().requires_grad_(at in by) for at, x in enumerate(args)])
            result = _first(forward(*args))
            sens = torch.from_numpy(np.asarray(_weights(result))).to(result.dtype)

            def both(*args: Any) -> Any:
                value = _first(function(*args))
                return value, torch.autograd.grad(value, [args[at] for at in by], sens)

            calls[BACKWARD] = Call(flipping(both, flips), leaves, np.asarray)
        return calls

    def result_size(self, entry: Entry, inputs: Inputs) -> int:
        """Asked of a peer, which has nothing to compile."""
        arrays = [x.copy() for x in _arrays(entry, inputs)]
        args = [*map(self._module.from_numpy, arrays)] if self._library == "torch" else arrays
        function = self._function(getattr(entry, self._library), inputs, self._layer(entry, inputs, args))
        with np.errstate(all="ignore"):
            return math.prod(_first(function(*args)).shape)

    def prepare(self, entry: Entry, inputs: Inputs, is_small: bool) -> dict[str, Array | None]:
        """Make the calls. Gives a sample of each one's first result or gradient, or None for one that is random."""
        arrays = _arrays(entry, inputs)
        by = [[*inputs].index(name) for name in entry.by.split() if np.dtype(inputs[name].dtype).kind == "f"]
        with np.errstate(all="ignore"):
            if self._library == "numpy":
                calls = {"numpy": Call(self._function(entry.numpy, inputs), tuple(arrays), np.asarray)}
            else:
                calls = (self._of_msops if self._library == "msops" else self._of_torch)(entry, inputs, arrays, by)
            self._calls = {name: call for name, call in calls.items() if is_small or name != TORCH_MODULE}
            samples = {name: _sample(call, name.endswith(BACKWARD)) for name, call in self._calls.items()}
        if not is_small:
            wait_until_quiet()
        return samples

    def traffic(self, is_backward: bool) -> Traffic:
        """Of the call last prepared. Asked of msops, whose Tensors share their memory with NumPy."""
        call = self._calls[BACKWARD if is_backward else GRAPH_CELL]
        call.enter()
        traffic = least_traffic(lambda: _leaves(call.function(*call.args)), _leaves(call.args))
        wait_until_quiet()
        return traffic

    def time_round(self, seconds: float, is_threaded: bool) -> dict[str, float]:
        with np.errstate(all="ignore"):
            times = {name: median_seconds(call, seconds) for name, call in self._calls.items()}
        if is_threaded:
            wait_until_quiet()
        return times


def _sample(call: Call, is_backward: bool) -> Array | None:
    call.enter()
    samples = []
    for _ in range(2):
        results = call.function(*call.args)
        result = _first(results[1] if is_backward else results)
        flat = np.asarray(result.detach() if hasattr(result, "detach") else result)
        samples.append(flat.flat[:: max(1, flat.size // _SAMPLED) | 1].astype(np.float64))
    return samples[0] if np.array_equal(samples[0], samples[1], equal_nan=True) else None
