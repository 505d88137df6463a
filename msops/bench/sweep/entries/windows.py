"""Convolution and pooling."""

from ...inputs import Input
from ..entry import Entry, Inputs


def _layers(*shapes: tuple[tuple[int, ...], tuple[int, ...]]) -> tuple[Inputs, ...]:
    return tuple({"x": Input(x), "w": Input(weight, span=(-0.2, 0.2))} for x, weight in shapes)


_THREE = _layers(((2, 4, 8, 8), (8, 4, 3, 3)), ((4, 48, 40, 40), (96, 48, 3, 3)), ((8, 3, 96, 96), (24, 3, 3, 3)))
_POINTWISE = _layers(((2, 8, 8, 8), (8, 8, 1, 1)), ((4, 160, 28, 28), (80, 160, 1, 1)))
_DEPTHWISE = _layers(((2, 8, 8, 8), (8, 1, 3, 3)), ((4, 120, 40, 40), (120, 1, 3, 3)))
_UPWARD = _layers(((2, 4, 6, 6), (4, 4, 4, 4)), ((4, 96, 20, 20), (96, 48, 4, 4)), ((4, 48, 40, 40), (48, 3, 4, 4)))
_ROWS = _layers(((2, 4, 40), (8, 4, 5)), ((8, 80, 600), (128, 80, 5)))
_IMAGES = tuple({"x": Input(shape)} for shape in [(2, 6, 12, 12), (8, 48, 60, 60), (8, 3, 200, 200)])

ENTRIES = (
    Entry(
        ("ops.conv2d(x, w, pad_mode='same')", "P.Conv2D(w.shape[0], 3, pad_mode='same')(x, w)"),
        "F.conv2d(x, w, padding=1)",
        "",
        _THREE,
        "x w",
    ),
    Entry(("ops.conv2d(x, w, stride=2)",), "F.conv2d(x, w, stride=2)", "", _THREE, "x w"),
    Entry(("ops.conv2d(x, w)",), "F.conv2d(x, w)", "", _POINTWISE, "x w"),
    Entry(
        ("ops.conv2d(x, w, pad_mode='same', groups=x.shape[1])",),
        "F.conv2d(x, w, padding=1, groups=x.shape[1])",
        "",
        _DEPTHWISE,
        "x w",
    ),
    Entry(("ops.conv_transpose2d(x, w, None, 2, 1)",), "F.conv_transpose2d(x, w, None, 2, 1)", "", _UPWARD, "x w"),
    Entry(("ops.conv1d(x, w)",), "F.conv1d(x, w)", "", _ROWS, "x w"),
    Entry(("ops.max_pool2d(x, 2)", "P.MaxPool(2, 2)(x)"), "F.max_pool2d(x, 2)", "", _IMAGES, "x"),
    Entry(("ops.max_pool2d(x, 3, 2, 1)",), "F.max_pool2d(x, 3, 2, 1)", "", _IMAGES, "x"),
    Entry(("ops.avg_pool2d(x, 2, 2)", "P.AvgPool(2, 2)(x)"), "F.avg_pool2d(x, 2, 2)", "", _IMAGES, "x"),
    Entry(("ops.adaptive_avg_pool2d(x, 1)",), "F.adaptive_avg_pool2d(x, 1)", "", _IMAGES, "x"),
    Entry(("ops.adaptive_avg_pool2d(x, 7)",), "F.adaptive_avg_pool2d(x, 7)", "", _IMAGES, "x"),
    Entry(("ops.adaptive_max_pool2d(x, 1)",), "F.adaptive_max_pool2d(x, 1)", "", _IMAGES, "x"),
)
