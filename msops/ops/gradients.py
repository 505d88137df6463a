"""Reverse-mode gradients of functions and Cells. See docs/gradients.md."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from msops.context import GRAPH_MODE, settings
from msops.errors import complaint
from msops.ops import checks
from msops.ops.backward import fitted, pull_back, twin
from msops.ops.nests import Mutable, map_tensors, refilled, tensors_in
from msops.ops.primitive import Primitive
from msops.ops.recording import AtOnce, record, this_thread
from msops.ops.tape import Tape, everywhere, untaped
from msops.ops.tensor import Tensor

ONES = object()  # in place of the outputs' gradients


def _pairs(outputs: Any, sens: Any) -> list[tuple[Tensor, Tensor]]:
    """Each output with its gradient."""
    if isinstance(outputs, Tensor) and (sens is ONES or getattr(sens, "_source", None) is outputs._source.type):
        return [(outputs, everywhere(1, outputs) if sens is ONES else sens)]
    if sens is ONES:
        return [(x, everywhere(1, x)) for x in tensors_in(outputs)]
    if isinstance(outputs, dict):
        outputs, sens = [*outputs.values()], [sens[key] for key in outputs] if isinstance(sens, dict) else sens
    if isinstance(outputs, tuple | list):
        sens = [sens] if len(outputs) == 1 and isinstance(sens, Tensor) else sens
        if not isinstance(sens, tuple | list) or len(sens) != len(outputs):
            raise ValueError(
                complaint("grad", "sens", f"one for each of {len(outputs)} outputs", checks.describe(sens))
            )
        return [pair for both in zip(outputs, sens, strict=True) for pair in _pairs(*both)]
    if not isinstance(outputs, Tensor):
        return []
    sens = sens[0] if isinstance(sens, tuple | list) and len(sens) == 1 else sens
    sens = sens if isinstance(sens, Tensor) else Tensor(sens, outputs.dtype)
    if sens.shape != outputs.shape:
        if sens.size != 1:
            raise ValueError(complaint("grad", "sens", f"of the output's shape, {outputs.shape}", sens.shape))
        sens = sens.reshape(())
    return [(outputs, fitted(sens, outputs))]


def differentiate(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    positions: Sequence[int],
    weights: Sequence[Tensor],
    sens: Any,
    has_aux: bool,
) -> tuple[Any, list[Any], Any]:
    """The function's outputs, the gradients of the arguments at some positions, and those of the weights."""
    thread = this_thread
    outer, before = thread.tape, thread.recording
    noting = None if before is None else before.tape
    tape, args = noting or Tape(outer), [*args]
    try:
        thread.tape, thread.recording = tape, before or AtOnce()
        thread.recording.tape = tape
        sources, has_nests = [], False
        for position in positions:
            if isinstance(x := args[position], Tensor):
                args[position] = x = twin(x)
                sources.append(x)
            else:
                args[position], has_nests = map_tensors(twin, x), True
                sources += tensors_in(args[position])
        layouts = _layouts(args, positions) if has_nests else None
        input_count, start = len(sources), len(tape.entries)
        for weight in weights:
            sources.append(weight if getattr(weight, "requires_grad", True) else twin(weight))
        tape.add(None, None, (), sources)
        outputs = function(*args, **kwargs) if kwargs else function(*args)
        if has_aux and (not isinstance(outputs, tuple | list) or len(outputs) < 2):
            raise ValueError(complaint("grad", "fn", "one with two or more outputs for 'has_aux'", "one with fewer"))
        seeds = []
        for pair in _pairs(outputs[0] if has_aux else outputs, sens):
            if tape.tracks(pair[0]):
                seeds.append(pair)
        thread.recording.tape = noting  # the backward operators are noted only for an outer `grad`
        grads = record(pull_back, (tape, start, seeds, noting is None), {})
    finally:
        thread.tape = outer
        if before is None:
            thread.recording = None
        else:
            thread.recording.tape = noting  # type: ignore[union-attr]
    return outputs, grads[:input_count] if layouts is None else refilled(layouts, grads), tuple(grads[input_count:])


def _layouts(args: Sequence[Any], positions: Sequence[int]) -> Any:
    """Copies of the nests at some positions, since the function may change a list or a dict."""
    return map_tensors(lambda x: x, [args[position] for position in positions])


def _weights(op: str, weights: Any) -> tuple[Tensor, ...]:
    given = (weights,) if isinstance(weights, Tensor) else () if weights is None else weights
    if not isinstance(given, tuple | list) or not all([isinstance(weight, Tensor) for weight in given]):
        raise TypeError(complaint(op, "weights", "a Parameter, or a list or tuple of them", checks.describe(weights)))
    return tuple(given)


def _without_sens(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], Any]:
    if "sens" in kwargs:
        return args, kwargs.pop("sens")
    if not args:
        raise TypeError("For 'grad', 'sens_param' needs the outputs' gradient as the last argument, but got none.")
    return args[:-1], args[-1]


def _with_tensors(args: Sequence[Any], positions: Sequence[int]) -> list[int]:
    return [position for position in positions if tensors_in(args[position])]


def _require_callable(op: str, fn: Any) -> None:
    if not callable(fn):
        raise TypeError(complaint(op, "fn", "a function or a Cell", checks.describe(fn)))


def value_and_grad(
    fn: Callable[..., Any],
    grad_position: int | Sequence[int] | None = 0,
    weights: Tensor | Sequence[Tensor] | None = None,
    has_aux: bool = False,
    return_ids: bool = False,
    sens_param: bool = False,
) -> Callable[..., tuple[Any, Any]]:
    """Like `grad`, but the new function gives all outputs of `fn`, and then the gradients.

    >>> value, slope = msops.value_and_grad(lambda x: (x * x).sum())(Tensor([1.0, 2.0]))
    >>> value.item(), slope.tolist()
    (5.0, [2.0, 4.0])
    """
    _require_callable("grad", fn)
    if grad_position is None and weights is None:
        raise ValueError("For 'grad', one of 'grad_position' and 'weights' must be given, but got None for both.")
    listed = grad_position if isinstance(grad_position, Sequence) else () if grad_position is None else (grad_position,)
    positions = [checks.integer("grad", "grad_position", position) for position in listed]
    if min(positions, default=0) < 0 or len(set(positions)) < len(positions):
        raise ValueError(complaint("grad", "grad_position", "different positions, from 0 on", grad_position))
    for name, flag in (("has_aux", has_aux), ("return_ids", return_ids), ("sens_param", sens_param)):
        checks.flag("grad", name, flag)
    parameters, least_count = _weights("grad", weights), max(positions, default=-1) + 1

    def with_gradients(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        args, sens = _without_sens(args, kwargs) if sens_param else (args, ONES)
        if len(args) < least_count:
            raise ValueError(complaint("grad", "grad_position", f"among the {len(args)} arguments", grad_position))
        wanted = positions
        for position in positions:
            if not isinstance(args[position], Tensor):
                wanted = _with_tensors(args, positions)
                break
        # The tape must be gone before a graph runs, or else each value on it would be an output.
        call = fn, args, kwargs, wanted, parameters, sens, has_aux
        is_graph = settings.mode == GRAPH_MODE
        outputs, of_inputs, of_weights = record(differentiate, call, {}) if is_graph else differentiate(*call)
        if return_ids:
            of_inputs = [*zip(wanted, of_inputs, strict=True)]
            of_weights = tuple(zip([getattr(weight, "name", None) for weight in parameters], of_weights, strict=True))
        inputs = of_inputs[0] if len(of_inputs) == 1 else tuple(of_inputs)
        of_weights = of_weights[0] if isinstance(weights, Tensor) else of_weights
        return outputs, inputs if weights is None else of_weights if grad_position is None else (inputs, of_weights)

    return with_gradients


def grad(
    fn: Callable[..., Any],
    grad_position: int | Sequence[int] | None = 0,
    weights: Tensor | Sequence[Tensor] | None = None,
    has_aux: bool = False,
    return_ids: bool = False,
    sens_param: bool = False,
) -> Callable[..., Any]:
    """A function that gives the gradients of the sum of all that `fn` returns.

    Args:
        fn: A function or a Cell.
        grad_position: The arguments to differentiate by. One position gives one gradient, and several a tuple.
        weights: The Parameters to differentiate by. With both, the result is `(of the arguments, of the weights)`.
        has_aux: Whether only the first output counts. The result is then `(gradients, the other outputs)`.
        return_ids: Whether each gradient comes in a pair, after its position or its Parameter's name.
        sens_param: Whether a last, extra argument gives the gradient of the outputs, in place of ones.

    >>> cube = lambda x: x * x * x
    >>> msops.grad(cube)(Tensor(2.0)).item(), msops.grad(msops.grad(cube))(Tensor(2.0)).item()
    (12.0, 12.0)
    """
    both = value_and_grad(fn, grad_position, weights, has_aux, return_ids, sens_param)

    def pick(*args: Any, **kwargs: Any) -> Any:
        outputs, grads = both(*args, **kwargs)
        return (grads, stop_gradient(tuple(outputs[1:]))) if has_aux else grads

    return _in_graph_mode(pick)


def _in_graph_mode(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as a Cell would run it, so that the outputs that it drops are not computed."""

    def gradients(*args: Any, **kwargs: Any) -> Any:
        return record(function, args, kwargs) if settings.mode == GRAPH_MODE else function(*args, **kwargs)

    return gradients


class GradOperation:
    """`GradOperation(...)(fn, weights)` is a function that gives gradients, as `grad` does.

    By default it gives that of the first argument. `get_all` gives a tuple, for all arguments that are Tensors or
    `mutable`. `get_by_list` gives a tuple for `weights`, or for a Cell's own. With both, the result is a pair of those.

    >>> [g.item() for g in ops.GradOperation(get_all=True)(lambda x, y: x * y)(Tensor(2.0), Tensor(3.0))]
    [3.0, 2.0]
    """

    def __init__(self, get_all: bool = False, get_by_list: bool = False, sens_param: bool = False) -> None:
        self.get_all = checks.flag("GradOperation", "get_all", get_all)
        self.get_by_list = checks.flag("GradOperation", "get_by_list", get_by_list)
        self.sens_param = checks.flag("GradOperation", "sens_param", sens_param)

    def __call__(self, fn: Callable[..., Any], weights: Any = None) -> Callable[..., Any]:
        _require_callable("GradOperation", fn)
        if self.get_by_list and weights is None:
            weights = getattr(fn, "trainable_params", list)()
        parameters = _weights("GradOperation", weights) if self.get_by_list else ()

        def pick(*args: Any, **kwargs: Any) -> Any:
            args, sens = _without_sens(args, kwargs) if self.sens_param else (args, ONES)
            considered = args if self.get_all else () if self.get_by_list else args[:1]
            wanted = [at for at, x in enumerate(considered) if isinstance(x, Tensor | Mutable) and tensors_in(x)]
            _, of_inputs, of_weights = differentiate(fn, args, kwargs, wanted, parameters, sens, False)
            if not self.get_by_list:
                return of_inputs[0] if of_inputs and not self.get_all else tuple(of_inputs)
            of_weights = of_weights[0] if isinstance(weights, Tensor) else of_weights
            return (tuple(of_inputs), of_weights) if self.get_all else of_weights

        return _in_graph_mode(pick)


def stop_gradient(value: Any) -> Any:
    """A copy of a Tensor, or of those in a tuple, list or dict, through which no gradient passes.

    >>> msops.grad(lambda x: x * ops.stop_gradient(x))(Tensor(3.0)).item()
    3.0
    """
    return untaped(map_tensors, Tensor.copy, value)


class StopGradient(Primitive):
    """See `stop_gradient`."""

    def __call__(self, value: Any) -> Any:
        return stop_gradient(value)
