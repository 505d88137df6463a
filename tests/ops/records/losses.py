"""Records of the losses. Their samples have finite scores; `test_losses.py` has the extremes."""

import numpy as np

from msops import ops
from msops.ops import operations as P

from ..arrays import FLOATS, INTEGERS
from .base import BAD_INDEX, Bad, Record, Scaled, configured, function_only, matrix

REDUCTIONS = ("mean", "sum", "none")
_BAD_REDUCTION = Bad("reduction", {"reduction": "average"}, ValueError, ("average",))
_OTHER_SHAPE = Bad("target_shape", {"target": np.zeros((3, 7), np.float32)}, ValueError, (7,))


def _like(rng, x, low=-3, high=3, shape=None):
    low = max(low, 0) if x.dtype.kind == "u" else low
    return np.asarray(rng.uniform(low, high, x.shape if shape is None else shape)).astype(x.dtype)


def _reduced(losses, reduction, dtype, count=None):
    with np.errstate(invalid="ignore"):
        if reduction != "none":
            losses = losses.sum() / np.float64(1 if reduction == "sum" else losses.size if count is None else count)
        return np.asarray(losses).astype(dtype)


def _pointwise(formula, of_integers=None):
    """A reference that takes the operands, and then the reduction."""

    def reference(x, *rest):
        *others, reduction = rest
        wide = [1.0 if operand is None else np.asarray(operand, np.float64) for operand in (x, *others)]
        return _reduced(formula(*wide), reduction, x.dtype if x.dtype.kind == "f" else of_integers or x.dtype)

    return reference


def _in_turn(settings, x):
    """A third of the settings, by the input's rank. Each setting compiles kernels of its own."""
    return settings[x.ndim % 3 :: 3]


def _pairs(*settings, broadcasts=False):
    def samples(rng, x):
        for reduction in REDUCTIONS if x.dtype == np.float32 else _in_turn(REDUCTIONS, x):
            if x.size or x.dtype.kind == "f":
                yield _like(rng, x), _like(rng, x), *settings, reduction
        if broadcasts and x.size and x.dtype.kind == "f":
            yield _like(rng, x, shape=x.shape[-1:]), _like(rng, x), *settings, "mean"

    return samples


def _chances(low, high, weights):
    def samples(rng, x):
        for reduction, shape in zip(REDUCTIONS, (None, x.shape, x.shape), strict=True):
            factors = [None if shape is None else _like(rng, x, 0.5, 2, shape) for _ in range(weights)]
            yield _like(rng, x, low, high), _like(rng, x, 0, 1), *factors, reduction

    return samples


def _smooth(x, y, beta):
    return np.where(abs(x - y) < beta, (x - y) ** 2 / (2 * beta), abs(x - y) - beta / 2)


def _with_logits(x, y, weight=1.0, positive=1.0):
    return weight * (positive * y * np.logaddexp(0, -x) + (1 - y) * np.logaddexp(0, x))


def _record(primitive, reference, samples, example, bad_inputs=(), spellings=None, dtypes=FLOATS, **others):
    return Record(
        primitive=primitive, spellings=spellings or {}, dtypes=dtypes, numpy_reference=reference, samples=samples,
        example=example, bad_inputs=bad_inputs, max_ulp=Scaled(16), thorough=False, large_results=False, **others,
    )  # fmt: skip


_PAIR = {"input": matrix("float32") / 12, "target": matrix("float32")[::-1] / 11}
_NONE = {"reduction": "none"}

POINTWISE = (
    _record(
        function_only(ops.mse_loss),
        _pointwise(lambda x, y: (x - y) ** 2, np.float32),
        _pairs(broadcasts=True),
        _PAIR | _NONE,
        (_BAD_REDUCTION, _OTHER_SHAPE, Bad("target_scalar", {"target": 1.0}, TypeError)),
        dtypes=FLOATS + INTEGERS,
    ),
    _record(
        function_only(ops.l1_loss),
        _pointwise(lambda x, y: abs(x - y)),
        _pairs(broadcasts=True),
        _PAIR | _NONE,
        (_BAD_REDUCTION, _OTHER_SHAPE),
        dtypes=FLOATS + INTEGERS,
    ),
    _record(
        function_only(ops.huber_loss),
        lambda x, y, reduction, delta: _pointwise(lambda x, y: delta * _smooth(x, y, delta))(x, y, reduction),
        lambda rng, x: [(*args, 2.0) for args in _pairs(broadcasts=True)(rng, x)],
        _PAIR | _NONE | {"delta": 0.5},
        (Bad("delta_zero", {"delta": 0.0}, ValueError),),
        dtypes=FLOATS + INTEGERS,
    ),
    _record(
        configured(P.SmoothL1Loss, lambda op, x, y, beta, reduction: op(beta, reduction)(x, y)),
        _pointwise(_smooth),
        _pairs(1.5),
        _PAIR | {"beta": 0.5} | _NONE,
        (_BAD_REDUCTION, _OTHER_SHAPE, Bad("beta_negative", {"beta": -1.0}, ValueError, (-1.0,))),
        {"function": ops.smooth_l1_loss},
    ),
    _record(
        P.L2Loss,
        lambda x: _reduced(x.astype(np.float64) ** 2 / 2, "sum", x.dtype),
        lambda rng, x: [(_like(rng, x),)],
        {"input": matrix("float32")},
    ),
    _record(
        configured(P.BinaryCrossEntropy, lambda op, x, y, weight, reduction: op(reduction)(x, y, weight)),
        _pointwise(lambda x, y, weight: -weight * (y * np.log(x + 1e-12) + (1 - y) * np.log(1 - x + 1e-12))),
        _chances(0.05, 0.95, 1),
        _PAIR | {"weight": None} | _NONE,
        (
            _BAD_REDUCTION,
            _OTHER_SHAPE,
            Bad("above_one", {"input": matrix("float32") * 0.75}, ValueError, (1.5,)),
            Bad("weight_shape", {"weight": np.ones((2, 3, 4), np.float32)}, ValueError),
        ),
        {"function": ops.binary_cross_entropy},
        domain=(0.1, 0.9),
        constants=(2,),
    ),
    _record(
        configured(P.BCEWithLogitsLoss, lambda op, *args: op(args[-1])(*args[:-1])),
        _pointwise(_with_logits),
        _chances(-9, 9, 2),
        _PAIR | {"weight": np.arange(4, dtype=np.float32), "pos_weight": np.array([3], np.float32)} | _NONE,
        (_BAD_REDUCTION, _OTHER_SHAPE),
        {"function": ops.binary_cross_entropy_with_logits},
        constants=(2, 3),
    ),
    _record(
        P.SigmoidCrossEntropyWithLogits,
        lambda x, y: _pointwise(_with_logits)(x, y, "none"),
        lambda rng, x: [(_like(rng, x, -9, 9), _like(rng, x, 0, 1))],
        _PAIR,
        (_OTHER_SHAPE,),
        constants=(1,),
    ),
)


def log_softmax(x, axis):
    x = x.astype(np.float64)
    return x - np.logaddexp.reduce(x, axis, keepdims=True)


def nll(logs, target, weight, ignored, reduction, smoothing, dtype=None):
    """The loss, and the total weight."""
    scores = np.moveaxis(logs.astype(np.float64), min(logs.ndim - 1, 1), -1)
    classes = scores.shape[-1]
    weight = np.ones(classes) if weight is None else weight.astype(np.float64)
    if target.dtype.kind == "f":
        wanted, count = np.moveaxis(target.astype(np.float64), min(logs.ndim - 1, 1), -1), None
        counted = np.ones(scores.shape[:-1], bool)
    else:
        counted, wanted = target != ignored, np.eye(classes)[target % classes]
        count = ((wanted * weight).sum(-1) * counted).sum()
    losses = -(scores * weight * (wanted * (1 - smoothing) + smoothing / classes)).sum(-1) * counted
    return _reduced(losses, reduction, dtype or logs.dtype, count), np.asarray(count or 0, dtype or logs.dtype)


def _labelled(rng, x, probabilities=False):
    if not x.ndim or not (classes := x.shape[min(x.ndim - 1, 1)]):
        return
    shape = (x.shape[0], *x.shape[2:]) if x.ndim > 1 else ()
    settings = (
        (False, "mean", 0.0), (True, "mean", 0.25), (False, "none", 0.0), (True, "sum", 0.0), (False, "none", 0.5),
    )  # fmt: skip
    for is_weighted, reduction, smoothing in _in_turn(settings, x):
        labels = np.asarray(rng.integers(0, classes, shape, "int32"))
        labels.flat[1::3] = -100
        weight = _like(rng, x, 0.5, 2, (classes,)) if is_weighted and x.size else None
        yield _like(rng, x, -6, 0), labels, weight, -100, reduction, smoothing
    if probabilities and x.size and x.ndim == 2:
        yield _like(rng, x), _like(rng, x, 0, 1), _like(rng, x, 0.5, 2, (classes,)), -100, "mean", 0.125


def _rows(rng, x):
    """Logits and labels, with the last axis of `x` for the classes."""
    if x.ndim and x.shape[-1]:
        logits = _like(rng, x, -6, 0).reshape(-1, x.shape[-1])
        yield logits, rng.integers(0, x.shape[-1], len(logits), "int32")


def _softmax_with_logits(x, labels):
    logs = log_softmax(x, 1)
    return -(logs * labels).sum(1).astype(x.dtype), (np.exp(logs) - labels).astype(x.dtype)


def _sparse(x, labels, is_grad):
    losses, gradient = _softmax_with_logits(x.astype(np.float64), np.eye(x.shape[1])[labels])
    return (gradient / max(len(x), 1)).astype(x.dtype) if is_grad else _reduced(losses, "mean", x.dtype)


_LABELS = {"input": matrix("float32") % 5, "target": np.array([3, 0, 1], np.int32)}
_WITH_LABELS = _LABELS | {"weight": None, "ignore_index": 0, "reduction": "none", "label_smoothing": 0.0}
_BAD_LABELS = (
    Bad("label_too_large", {"target": np.array([0, 1, 17], np.int32)}, BAD_INDEX, (17,)),
    Bad("label_over_32_bits", {"target": np.array([0, 1, 2**32], np.int64)}, BAD_INDEX, (2**32,)),
    Bad("label_too_small", {"target": np.array([0, -5, 1], np.int32)}, BAD_INDEX, (-5,)),
    Bad("too_few_labels", {"target": np.zeros(2, np.int32)}, ValueError),
    Bad("no_labels", {"target": None}, TypeError),
)
_NEGATIVE = Bad("label_negative", {"target": np.array([0, -1, 1], np.int32)}, BAD_INDEX, (-1,))
_BAD_WEIGHT = Bad("weight_shape", {"weight": np.ones(7, np.float32)}, ValueError, (7,))
_BAD_SETTINGS = (_BAD_REDUCTION, _BAD_WEIGHT, Bad("smoothing", {"label_smoothing": 1.5}, ValueError, (1.5,)))

OF_CLASSES = (
    _record(
        function_only(ops.cross_entropy),
        lambda x, *rest: nll(log_softmax(x, min(x.ndim - 1, 1)), *rest, x.dtype)[0],
        lambda rng, x: _labelled(rng, x, probabilities=True),
        _WITH_LABELS,
        _BAD_LABELS + _BAD_SETTINGS,
    ),
    _record(
        function_only(ops.nll_loss), lambda *args: nll(*args)[0], _labelled, _WITH_LABELS, _BAD_LABELS + _BAD_SETTINGS
    ),
    _record(
        configured(P.NLLLoss, lambda op, x, labels, weight, reduction: op(reduction, 1)(x, labels, weight)),
        lambda x, labels, weight, reduction: nll(x, labels, weight, 1, reduction, 0.0),
        lambda rng, x: [
            (logits, np.where(np.arange(len(labels)), labels, 0), _like(rng, x, 0.5, 2, x.shape[-1:]), reduction)
            for logits, labels in _rows(rng, x)
            for reduction in REDUCTIONS
        ],
        _LABELS | {"weight": np.arange(1, 5, dtype=np.float32)} | _NONE,
        (*_BAD_LABELS, _NEGATIVE, _BAD_WEIGHT, _BAD_REDUCTION),
        constants=(2,),
    ),
    _record(
        configured(P.SparseSoftmaxCrossEntropyWithLogits, lambda op, x, labels, is_grad: op(is_grad)(x, labels)),
        _sparse,
        lambda rng, x: [(*pair, is_grad) for pair in _rows(rng, x) for is_grad in (False, True)],
        _LABELS | {"is_grad": True},
        (*_BAD_LABELS, _NEGATIVE),
    ),
    _record(
        P.SoftmaxCrossEntropyWithLogits,
        _softmax_with_logits,
        lambda rng, x: [(a, np.exp(log_softmax(_like(rng, a), 1)).astype(x.dtype)) for a, _ in _rows(rng, x)],
        _PAIR,
        (_OTHER_SHAPE, Bad("vector", {"input": np.ones(3, np.float32), "target": np.ones(3, np.float32)}, ValueError)),
        constants=(1,),
    ),
)

RECORDS = POINTWISE + OF_CLASSES
