"""Convolution and pooling at the sizes where tiles, blocks of channels and algorithms change, and their layers."""

import re
import sys

import numpy as np
import pytest

import msops as ms
from msops import Tensor, nn, ops
from msops.kernels import loader

from . import window_references as ref
from .arrays import channels_last
from .checks import Net, assert_same, run
from .records.base import Scaled
from .test_guard_pages import guarded

#: The shape of the images, the output channels, and the taps, stride, pads, dilation and groups
LAYERS = {
    "winograd": ((1, 64, 26, 37), 64, (3, 3), (1, 1), (1, 1, 1, 1), (1, 1), 1),
    "winograd_ragged": ((3, 101, 9, 14), 150, (3, 3), (1, 1), (0, 2, 1, 0), (1, 1), 1),
    "winograd_groups": ((2, 64, 20, 20), 80, (3, 3), (1, 1), (1, 1, 1, 1), (1, 1), 2),
    "winograd_dilated": ((2, 48, 29, 40), 64, (3, 3), (1, 1), (2, 2, 3, 3), (2, 3), 1),
    "winograd_small": ((1, 112, 7, 6), 150, (3, 3), (1, 1), (1, 1, 1, 1), (1, 1), 1),
    "one_pixel": ((3, 70, 1, 1), 20, (1, 1), (1, 1), (0, 0, 0, 0), (1, 1), 1),
    "stem": ((2, 3, 61, 50), 40, (7, 7), (2, 2), (3, 3, 3, 3), (1, 1), 1),
    "deep": ((1, 200, 7, 7), 130, (3, 3), (2, 2), (1, 1, 1, 1), (1, 1), 1),
    "pointwise": ((2, 1000, 5, 9), 24, (1, 1), (1, 1), (0, 0, 0, 0), (1, 1), 1),
    "skipping": ((2, 20, 14, 15), 70, (1, 1), (2, 3), (0, 0, 0, 0), (1, 1), 1),
    "dilated": ((1, 17, 19, 23), 33, (3, 2), (1, 2), (4, 3, 0, 5), (4, 6), 1),
    "small_groups": ((2, 48, 12, 12), 96, (3, 3), (2, 1), (1, 1, 1, 1), (1, 1), 12),
    "depthwise": ((2, 115, 23, 18), 115, (3, 3), (1, 1), (1, 1, 1, 1), (1, 1), 115),
    "depthwise_wide": ((2, 150, 9, 11), 150, (7, 7), (1, 1), (3, 3, 3, 3), (1, 1), 150),
    "depthwise_strided": ((3, 40, 17, 20), 40, (5, 3), (2, 2), (2, 2, 0, 1), (1, 2), 40),
    "depthwise_halving": ((2, 40, 19, 22), 40, (3, 3), (2, 2), (0, 1, 1, 4), (1, 1), 40),
    "depthwise_in_padding": ((3, 16, 2, 1), 16, (3, 3), (1, 1), (5, 0, 1, 4), (1, 1), 16),
    "depthwise_long_rows": ((1, 130, 6, 300), 130, (3, 3), (1, 1), (1, 1, 0, 2), (1, 1), 130),
    "groups_in_a_vector": ((2, 44, 13, 10), 44, (2, 3), (1, 1), (1, 0, 1, 1), (1, 1), 11),
    "few_outputs": ((2, 40, 21, 34), 2, (3, 3), (1, 1), (1, 1, 1, 1), (1, 1), 1),
    "few_inputs": ((3, 3, 20, 21), 48, (4, 4), (2, 2), (1, 1, 1, 1), (1, 1), 1),
    "long_row": ((1, 2, 1, 40_000), 9, (1, 5), (1, 3), (0, 0, 2, 2), (1, 1), 1),
}


def _layer(layer, rng):
    """A function that gives the result and both gradients, its arguments, and what it should give."""
    shape, outputs, taps, *settings = layer
    stride, pads, dilation, groups = settings
    x, weight = (rng.standard_normal(each, np.float32) for each in (shape, (outputs, shape[1] // groups, *taps)))
    result = ref.conv(x, weight, *settings)
    grad = rng.standard_normal(result.shape, np.float32)
    op = ops.Conv2D(outputs, taps, 1, "pad", pads, stride, dilation, groups)

    def function(x, weight, grad):
        return op(x, weight), *ms.grad(op, (0, 1), sens_param=True)(x, weight, grad)

    gradients = ref.conv_transposed(grad, weight, shape, *settings), ref.conv_weights(grad, x, weight.shape, *settings)
    return function, (x, weight, grad), (result, *gradients)


@pytest.mark.level1
@pytest.mark.parametrize("name", LAYERS)
def test_convolution_has_the_same_bits_in_any_layout_on_any_threads(name, rng):
    function, (x, weight, grad), expected = _layer(LAYERS[name], rng)
    first = run(function, x, weight, grad)
    assert_same(first, expected, Scaled(60))
    for threads in (1, 3, 16):
        ms.set_context(runtime_num_threads=threads)
        assert_same(run(function, channels_last(x), weight, channels_last(grad)), first)


@pytest.mark.level1
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's mprotect")
@pytest.mark.parametrize("name", LAYERS)
def test_convolution_stays_inside_its_operands(name, rng):
    function, arrays, expected = _layer(LAYERS[name], rng)
    for edge in ("start", "end"):
        for x, weight, grad in (arrays, (channels_last(arrays[0]), arrays[1], channels_last(arrays[2]))):
            assert_same(run(function, *[guarded(array, edge) for array in (x, weight, grad)]), expected, Scaled(60))


@pytest.mark.level1
@pytest.mark.parametrize("channels", [1, 3, 16, 37, 112])
def test_pooling_of_any_number_of_channels(channels, rng):
    x = rng.standard_normal((3, channels, 23, 41), np.float32)
    axes = ref.sliding(x.shape[2:], (3, 3), (2, 2), (1, 1, 1, 1))
    for each in (x, channels_last(x)):
        each = guarded(each, "end") if sys.platform == "linux" else each
        assert_same(run(lambda x: ops.max_pool2d(x, 3, 2, 1, return_indices=True), each), ref.maxima(x, axes))
        assert_same(run(lambda x: ops.max_pool2d(x, 3, 2, 1), each), ref.maxima(x, axes)[0])
        whole = ref.maxima(x, ref.sliding(x.shape[2:], x.shape[2:], (1, 1)))
        assert_same(run(lambda x: ops.max_pool2d(x, x.shape[2:], return_indices=True), each), whole)
        turned = run(lambda x: ops.max_pool2d(x[:, :, ::-1], x.shape[2:], return_indices=True), each)
        assert_same(turned, (whole[0], (22 - whole[1] // 41) * 41 + whole[1] % 41))
        assert_same(run(ms.grad(lambda x: ops.adaptive_max_pool2d(x, 1)), each), (x == whole[0]).astype(x.dtype))
        assert_same(run(lambda x: ops.avg_pool2d(x, 3, 2, 1), each), ref.means(x, axes, True), Scaled(4))


@pytest.mark.level1
@pytest.mark.parametrize("channels", [5, 48])
def test_fusing_changes_no_bit(channels, rng):
    main, side = nn.Conv2d(channels, 80, 3, has_bias=True), nn.Conv2d(channels, 80, 1)
    depthwise, up = nn.Conv2d(80, 80, 3, group=80), nn.Conv2dTranspose(channels, 80, 3)

    def block(x, planar):
        y = ops.relu(main(x) + side(x))
        pooled, indices = ops.max_pool2d(y, 2, return_indices=True)
        return planar + main(x * 2), depthwise(y) + up(x), (pooled + indices).amax((2, 3)), side(-x).amax(1)

    arrays = [rng.standard_normal((2, count, 30, 22), np.float32) for count in (channels, 80)]
    assert_same(run(ms.jit(block), *arrays), run(block, *arrays))


#: Names for the steps after a convolution, and whether it takes them all in its registers
FINISHES = {"norm relu6": True, "bias relu": True, "scale": True, "bias norm relu": False, "relu bias": False}


@pytest.mark.level1
@pytest.mark.parametrize("name", [name for name, layer in LAYERS.items() if layer[1] > 8 and name != "one_pixel"])
def test_finishing_in_registers_changes_no_bit(name, rng):
    shape, outputs, taps, stride, pads, dilation, groups = LAYERS[name]
    x, weight = (rng.standard_normal(each, np.float32) for each in (shape, (outputs, shape[1] // groups, *taps)))
    x[0, 0, 0, 0] = np.nan
    vector, *others = [Tensor(rng.uniform(-2, 2, outputs).astype(np.float32)) for _ in range(3)]
    steps = {
        "norm": lambda y: ops.batch_norm(y, vector, ops.ones(outputs), *others),
        "bias": lambda y: ops.bias_add(y, vector),
        "scale": lambda y: y * vector[:, None, None],
        "relu": ops.relu,
        "relu6": ops.relu6,
    }
    for names, takes_all in FINISHES.items():

        def function(x, weight, names=names):
            y = ops.Conv2D(outputs, taps, 1, "pad", pads, stride, dilation, groups)(x, weight)
            for step in names.split():
                y = steps[step](y)
            return ops.max_pool2d(y, 1)

        assert_same(run(ms.jit(function), x, weight), run(function, x, weight))
        if takes_all and name == "deep":
            text = str(ms.explain(Net(function), Tensor(x), Tensor(weight)))
            assert "<= 0" not in text
            assert "relu" not in names or re.search(r"^loop .* Conv2D.* ReLU", text, re.MULTILINE)


@pytest.mark.level1
@pytest.mark.parametrize(
    "view",
    [lambda y: y[:, 3:40, ::2, 1:], lambda y: y[:1, :, :1].broadcast_to((1, 48, 9, 22)), lambda y: y.swapaxes(2, 3)],
    ids=["sliced", "broadcast", "transposed"],
)
def test_views_of_pending_operands(view, rng):
    def function(x, weight):
        y = view(x + 1)
        weight = (weight * 2)[:, : y.shape[1]]
        return ops.conv2d(y, weight), ops.conv2d(y, weight[..., :1, :1]), ops.max_pool2d(y, 2)

    x, weight = (rng.standard_normal(shape, np.float32) for shape in [(2, 48, 30, 22), (32, 48, 3, 3)])
    assert_same(run(ms.jit(function), channels_last(x), weight), run(function, x, weight))


@pytest.mark.level1
@pytest.mark.parametrize("seed", range(3))
def test_random_layers(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        groups, inputs, outputs = (
            int(rng.choice(options)) for options in ([1, 1, 2, 7], [1, 3, 17, 40], [1, 2, 24, 70])
        )
        taps, stride, dilation = (tuple(rng.integers(1, most + 1, 2).tolist()) for most in (4, 3, 2))
        shape = int(rng.integers(1, 4)), groups * inputs, *rng.integers(7, 20, 2).tolist()
        layer = shape, groups * outputs, taps, stride, tuple(rng.integers(0, 4, 4).tolist()), dilation, groups
        function, arrays, expected = _layer(layer, rng)
        assert_same(run(function, *arrays), expected, Scaled(60), str(layer))


@pytest.mark.level1
def test_a_new_shape_compiles_nothing(rng):
    def convolve(batch, channels, size):
        shapes = (batch, channels, size, size), (channels, channels, 3, 3)
        run(ops.conv2d, *[rng.standard_normal(shape, np.float32) for shape in shapes])

    convolve(1, 2, 5)
    before = loader.loaded_count()
    convolve(3, 64, 30)
    assert loader.loaded_count() == before


@pytest.mark.level1
@pytest.mark.parametrize(("channels", "reach"), [(3, 1), (64, 4)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_how_far_nan_and_inf_spread(channels, reach, value, rng):
    x, weight = (rng.standard_normal(shape, np.float32) for shape in [(2, channels, 24, 24), (64, channels, 3, 3)])
    (clean,) = run(nn.Conv2d(channels, 64, 3, weight_init=Tensor(weight)), x)
    x[0, 1, 11, 12] = value
    (result,) = run(nn.Conv2d(channels, 64, 3, weight_init=Tensor(weight)), x)
    assert not np.isfinite(result[0, :, 10:13, 11:14]).any()
    near = np.s_[0, :, 11 - reach : 12 + reach, 12 - reach : 13 + reach]
    result[near] = clean[near]
    assert_same(result, clean)


@pytest.mark.level0
def test_a_write_to_the_weight_through_numpy_is_seen(mode):
    layer, x = nn.Conv2d(32, 32, 3, weight_init="zeros"), ops.ones((1, 32, 16, 16))
    assert not layer(x).asnumpy().any()
    layer.weight.asnumpy()[:, :, 1, 1] = 1
    np.testing.assert_allclose(layer(x).asnumpy(), 32, rtol=1e-5)


@pytest.mark.level0
def test_the_first_maximum_wins_and_nan_beats_all():
    x = Tensor([[[[2.0, 2.0, np.nan, 9.0, -np.inf, -np.inf], [2.0, 1.0, 0.0, np.nan, -np.inf, -np.inf]]]])
    values, indices = ops.max_pool2d(x, 2, return_indices=True)
    for each in (values, ops.MaxPool(2, 2)(x)):
        np.testing.assert_array_equal(each.asnumpy().ravel(), [2, np.nan, -np.inf])
    assert indices.tolist() == [[[[0, 2, 4]]]]
    assert ms.grad(ops.MaxPool(2, 2))(x).tolist() == [[[[1, 0, 1, 0, 1, 0], [0] * 6]]]


@pytest.mark.level0
def test_nhwc(rng):
    x, weight = (rng.standard_normal(shape, np.float32) for shape in [(2, 3, 6, 7), (4, 3, 2, 3)])
    grad = ref.conv(x, weight)

    def check(make, *args, sizes=()):
        (expected,) = run(make("NCHW"), *args, *[x.shape] * len(sizes))
        (result,) = run(make("NHWC"), *[array.transpose(0, 2, 3, 1) for array in args], *sizes)
        assert_same(result.transpose(0, 3, 1, 2), expected)

    check(lambda layout: ops.Conv2D(4, (2, 3), stride=(2, 1), data_format=layout), x, weight)
    check(lambda layout: ops.Conv2DTranspose(4, (2, 3), data_format=layout), grad, weight, sizes=[(2, 6, 7, 3)])
    for pool in (ops.MaxPool, ops.AvgPool, nn.MaxPool2d, nn.AvgPool2d):
        check(lambda layout, pool=pool: pool((2, 3), 2, data_format=layout), x)


@pytest.mark.level0
@pytest.mark.parametrize(
    ("make", "weight", "result"),
    [
        (lambda **rest: nn.Conv2d(4, 6, (3, 2), 2, group=2, **rest), (6, 2, 3, 2), (1, 6, 3, 4)),
        (lambda **rest: nn.Conv1d(4, 6, 3, 1, "pad", 2, **rest), (6, 4, 1, 3), (1, 6, 9)),
        (lambda **rest: nn.Conv2dTranspose(4, 6, 3, 2, group=2, **rest), (4, 3, 3, 3), (1, 6, 10, 14)),
        (lambda **rest: nn.Conv2dTranspose(4, 6, (1, 3), 2, "valid", **rest), (4, 6, 1, 3), (1, 6, 10, 15)),
        (lambda **rest: nn.Conv2dTranspose(4, 6, 3, 2, "pad", (1, 0, 2, 2), 1, **rest), (4, 6, 3, 3), (1, 6, 11, 12)),
        (lambda **rest: nn.Conv1dTranspose(4, 6, 4, 2, "pad", 1, **rest), (4, 6, 1, 4), (1, 6, 14)),
    ],
)
def test_layers_have_mindspores_parameters_and_shapes(make, weight, result):
    layer = make(has_bias=True)
    assert [(p.name, p.shape) for p in layer.get_parameters()] == [("weight", weight), ("bias", (6,))]
    bound = np.prod(weight[1:]) ** -0.5
    assert bound / 2 < abs(layer.weight.asnumpy()).max() <= bound
    assert abs(layer.bias.asnumpy()).max() <= bound
    assert layer(ops.ones((1, 4, 5, 7) if len(result) == 4 else (1, 4, 7))).shape == result
    assert [p.name for p in make().get_parameters()] == ["weight"]


@pytest.mark.level0
def test_output_padding_of_the_layer_is_zeros():
    layer = nn.Conv2dTranspose(1, 1, 3, 2, "pad", 1, 1, has_bias=True, weight_init="ones", bias_init="ones")
    assert layer(ops.ones((1, 1, 2, 2)))[0, 0].tolist() == [[2, 3, 2, 0], [3, 5, 3, 0], [2, 3, 2, 0], [0] * 4]


@pytest.mark.level0
def test_pooling_layers_take_one_sample():
    row = Tensor([[1.0, 5.0, 2.0, 4.0, 3.0]])
    values, indices = nn.MaxPool1d(2, 2, "pad", return_indices=True, ceil_mode=True)(row)
    assert (values.tolist(), indices.tolist()) == ([[5, 4, 3]], [[1, 3, 4]])
    assert nn.AvgPool1d(2, 2, "pad", 1)(row).tolist() == [[0.5, 3.5, 3.5]]
    assert nn.AvgPool2d((1, 2), 2, "same", divisor_override=4)(row[None]).tolist() == [[[1.5, 1.5, 0.75]]]


@pytest.mark.level0
@pytest.mark.parametrize(
    ("make", "error", "fragment"),
    [
        (lambda: nn.Conv2d(3, 4, 3, group=2), ValueError, "group"),
        (lambda: nn.Conv2d(3, 4, 3, padding=1), ValueError, "same"),
        (lambda: nn.Conv2d(3, 4, 3, pad_mode="pad", padding=(1, 1)), ValueError, "pad"),
        (lambda: nn.Conv1d(3, 4, 1.5), TypeError, "kernel_size"),
        (lambda: nn.Conv2dTranspose(3, 4, 3, 2, output_padding=1), ValueError, "pad_mode"),
        (lambda: nn.Conv2dTranspose(3, 4, 3, 2, "pad", output_padding=2), ValueError, "stride"),
        (lambda: nn.MaxPool2d(2, ceil_mode=True), ValueError, "ceil_mode"),
        (lambda: nn.AvgPool2d(2, divisor_override=0), ValueError, "divisor_override"),
        (lambda: ops.Conv2D(4, 3, mode=2), ValueError, "mode"),
    ],
)
def test_bad_settings(make, error, fragment):
    with pytest.raises(error, match=fragment):
        make()


@pytest.mark.level0
@pytest.mark.parametrize("pool", [lambda x, size: ops.AvgPool(size)(x), ops.avg_pool2d, ops.max_pool2d])
def test_a_size_with_a_float_is_refused_after_an_equal_one_was_taken(pool):
    x = ops.ones((1, 1, 4, 4))
    pool(x, (2, 2))
    with pytest.raises(TypeError, match="kernel_size"):
        pool(x, (2.0, 2))
