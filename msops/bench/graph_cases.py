"""The `graphs` at the sizes, dtypes and layouts that are timed."""

from __future__ import annotations

from dataclasses import replace

from . import graphs
from .cases import Case
from .inputs import Input
from .operators import Function

HEADLINE, MORE = "Fused graphs", "More fused graphs"


def _case(title: str, program: Function, *args: Input | int, size: int = 0) -> Case:
    """Named after its first input. `size` is for a graph that broadcasts to more elements than any input has."""
    inputs = [arg for arg in args if isinstance(arg, Input)]
    size = size or max(x.size for x in inputs)
    return Case("", f"{title}, {inputs[0].describe()}", program, args, size, exact=False)


def _group(name: str, *cases: Case) -> list[Case]:
    return [replace(case, group=name) for case in cases]


def _f32(*shape: int) -> Input:
    return Input(shape)


def _f16(*shape: int) -> Input:
    return Input(shape, "float16")


def _f64(*shape: int) -> Input:
    return Input(shape, "float64")


def _positive(*shape: int) -> Input:
    return Input(shape, span=(0.1, 1))


def _mask(*shape: int) -> Input:
    return Input(shape, "bool")


def _cross_entropy(rows: int, classes: int) -> Case:
    labels = Input((rows, 1), "int64", below=classes)
    return _case("Cross-entropy by gather", graphs.cross_entropy, _f32(rows, classes), labels)


def _add_layer_norm(rows: int, width: int) -> Case:
    x, vector = _f32(rows, width), _f32(width)
    return _case("Add and layer norm", graphs.add_layer_norm, x, x, vector, vector)


def _lstm_gates(rows: int, width: int) -> Case:
    return _case("LSTM gates", graphs.lstm_gates, _f32(rows, 4 * width), _f32(rows, width))


def _rotary_embedding(*shape: int) -> Case:
    return _case("Rotary embedding", graphs.rotary_embedding, _f32(*shape), *[_positive(*shape[-2:])] * 2)


def _adam_update(size: int) -> Case:
    return _case("Adam's update", graphs.adam_update, *[_f32(size)] * 3, _positive(size))


def _masked_softmax(batch: int, heads: int, length: int) -> Case:
    scores, mask = _f32(batch, heads, length, length), _mask(batch, 1, length, length)
    return _case("Masked softmax", graphs.masked_softmax, scores, mask)


def headline(times: int = 1) -> list[Case]:
    """`times` multiplies the elements."""
    picks, columns = Input((1024 * times, 1024), "int64", below=1024), Input((3,), "int64", values=(0, 5, 9))
    x, index = _f32(2048 * times, 2048), Input((2048 * times, 2048), "int64", below=2048)
    return _group(
        HEADLINE,
        _case("Five operators", graphs.five_operators, _f32(*picks.shape), picks, picks, columns),
        _case("Cosh formula", graphs.cosh_formula, x, x),
        _case("Cosh of gather", graphs.cosh_of_gather, x, index),
        _case("Scaled softmax", graphs.scaled_softmax, _f32(4096, 512 * times)),
        _case("Tanh of layer norm", graphs.tanh_of_norm, _f32(4096, 768 * times), _f32(768 * times)),
    )


FUSED = headline() + _group(
    MORE,
    _case("Bias and GELU", graphs.gelu, _f32(512, 3072), _f32(3072)),
    _case("Tanh GELU", graphs.tanh_gelu, _f16(1024, 2048)),
    _case("SwiGLU", graphs.swiglu, _f32(512, 5504)),
    _lstm_gates(256, 512),
    _rotary_embedding(4, 16, 512, 64),
    _adam_update(2_000_000),
    _case("Normalise to NCHW", graphs.normalise_image, Input((16, 224, 224, 3), "uint8"), *[_positive(3)] * 2),
    _case("Scale, add and ReLU", graphs.residual_relu, *[_f32(8, 64, 28, 28)] * 2, *[_f32(64, 1, 1)] * 2),
    _case("Heat stencil", graphs.heat_step, _f64(1000, 1000)),
    _case("Box overlaps", graphs.box_overlap, _positive(1000, 4), _positive(500, 4), size=10**6),
    _case("Unit vectors", graphs.unit_vectors, _f32(1_000_000, 3)),
    _case("Gate softmax", graphs.scaled_softmax, _f32(16_384, 8)),
    _cross_entropy(100_000, 10),
    _case("RMS norm", graphs.half_rms_norm, _f16(1024, 4096), _f16(4096)),
    _case("RMS norm", graphs.rms_norm, Input((2048, 1024), layout="transposed"), _f32(1024)),
    _add_layer_norm(2048, 1024),
    _masked_softmax(4, 12, 256),
    _case("Log-sum-exp", graphs.log_sum_exp, _f32(32, 100_000)),
    _case("Standardise rows", graphs.standardise, _f64(3, 1_000_000), 1),
    _case("Cosine similarity", graphs.cosine_similarity, *[Input((8192, 300), layout="sliced", layout_axis=1)] * 2),
    _case("Pairwise distances", graphs.distances, _f32(512, 16), _f32(1024, 16), size=2**23),
    _case("Argmax and its probability", graphs.best_class, _f32(2048, 1000), _f32(1000)),
    _case("Absolute differences", graphs.absolute_differences, *[Input((8192, 256), "int16", below=256)] * 2),
    _case("Min-max scale columns", graphs.min_max_scale, _f32(100_000, 20)),
    _case("ReLU and bias gradients", graphs.relu_bias_gradient, *[_f32(4096, 512)] * 2),
    _case("Batch norm and ReLU", graphs.batch_norm, _f32(32, 64, 28, 28), *[_f32(64, 1, 1)] * 2),
    _case("Masked mean of tokens", graphs.masked_mean, _f32(32, 128, 768), _mask(32, 128, 1)),
    _case("ReLU and 2x2 max pool", graphs.max_pool, _f32(16, 32, 64, 64)),
    _case("Mean squared error", graphs.squared_error, *[_f32(20_000_000)] * 2),
    _case("Count in range", graphs.count_in_range, Input((5_000_000,), "int32", below=1000)),
)

SMALL_GRAPHS = _group(
    "Small graphs",
    _case("Cosh twenty times", graphs.cosh_twenty_times, _f32(64)),
    _case("Tanh GELU", graphs.tanh_gelu, _f32(8, 256)),
    _case("Six spring steps", graphs.spring_steps, *[_f64(100, 3)] * 2),
    _adam_update(4096),
    _add_layer_norm(16, 128),
    _lstm_gates(4, 64),
    _rotary_embedding(1, 8, 16, 64),
    _case("Logistic loss", graphs.logistic_loss, _f32(32, 10), _positive(32, 10)),
)

FIRST_CALLS = [case for case in headline() if all(x.dtype == "float32" for x in case.inputs)]


def _of_length(title: str, program: Function, x: Input, operators: int) -> Case:
    return replace(_case(f"{title} of {operators:,} operators", program, x, operators), operators=operators)


# Few elements, so that the time goes into recording and planning.
NEW_SHAPES = [_of_length("Row graph", graphs.centring_blocks, _f32(32, 16), count) for count in (5, 20, 60)]
CHAINS = [_of_length("Chain", graphs.chain, _f32(64), count) for count in (2000, 20_000)]
