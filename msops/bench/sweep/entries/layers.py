"""Random operators, normalisation, resizing and losses."""

from ...inputs import Input
from ..entry import Entry, Inputs

_FLOATS = ({"x": Input((12, 20))}, {"x": Input((1500, 1100))})
_PAIRS = tuple({"x": case["x"], "y": Input(case["x"].shape, span=(0, 1))} for case in _FLOATS)
_CHANCES = tuple({"x": case["y"], "y": case["y"]} for case in _PAIRS)
_IMAGES = tuple({"x": Input(shape)} for shape in [(1, 3, 8, 8), (4, 32, 56, 56), (8, 256, 13, 13), (1, 3, 480, 640)])
_SCORES = tuple(
    {"x": Input((rows, classes)), "i": Input((rows,), "int64", below=classes), "w": Input((classes,), span=(1, 2))}
    for rows, classes in [(32, 10), (256, 1000), (128, 30000), (100000, 10)]
)
_PIXELS = {"x": Input((4, 21, 128, 128)), "i": Input((4, 128, 128), "int64", below=21)}


def _channels(*shape: int) -> Inputs:
    return {"x": Input(shape)} | {name: Input(shape[1:2], span=(1, 2)) for name in "gbmv"}


_BATCHES = (_channels(4, 8, 6, 6), _channels(16, 64, 56, 56), _channels(32, 512, 7, 7), _channels(2048, 512))


def _resizing(size: str, settings: str) -> Entry:
    call = f"interpolate(x, ({size.format('x.shape[2]')}, {size.format('x.shape[3]')}), {settings})"
    return Entry((f"ops.{call}",), f"F.{call}", "", _IMAGES, "x")


def _same(call: str, cases: tuple[Inputs, ...], by: str, *others: str) -> Entry:
    return Entry((f"ops.{call}", *others), f"F.{call}", "", cases, by)


ENTRIES = (
    # Draws differ between libraries, so these give a result that does not depend on them.
    Entry(("ops.rand(x.shape) < 2",), "torch.rand(x.shape) < 2", "np.random.random(x.shape) < 2", _FLOATS),
    Entry(("ops.randn(x.shape) < 9",), "torch.randn(x.shape) < 9", "np.random.randn(*x.shape) < 9", _FLOATS),
    Entry(
        ("ops.randint(0, 9, x.shape) < 9",),
        "torch.randint(0, 9, x.shape) < 9",
        "np.random.randint(0, 9, x.shape) < 9",
        _FLOATS,
    ),
    _same("dropout(x, 1e-12)", _FLOATS, "x"),
    _same("dropout2d(x, 1e-12)", _IMAGES[:2], "x"),
    _same("batch_norm(x, m, v, g, b)", _BATCHES, "x g b"),
    _same("batch_norm(x, m, v, g, b, True)", _BATCHES, "x g b"),
    _same("group_norm(x, 8, g, b)", _BATCHES[:3], "x g b"),
    _resizing("{} * 2", "mode='nearest'"),
    _resizing("{} * 2", "mode='bilinear'"),
    _resizing("{} // 3", "mode='bilinear', align_corners=True"),
    _resizing("{} * 2 - 1", "mode='bicubic', align_corners=True"),
    _same("cross_entropy(x, i)", (*_SCORES, _PIXELS), "x"),
    _same("cross_entropy(x, i, w, label_smoothing=0.1)", _SCORES[:2], "x"),
    _same("nll_loss(x, i)", _SCORES, "x"),
    Entry(("P.SparseSoftmaxCrossEntropyWithLogits()(x, i)",), "F.cross_entropy(x, i)", "", _SCORES[:2], "x"),
    Entry(("P.NLLLoss()(x, i, w)[0]",), "F.nll_loss(x, i, w)", "", _SCORES[:2], "x"),
    Entry(("P.SoftmaxCrossEntropyWithLogits()(x, y)[0]",), "F.cross_entropy(x, y, reduction='none')", "", _PAIRS),
    Entry(("ops.mse_loss(x, y)",), "F.mse_loss(x, y)", "np.mean((x - y) ** 2)", _PAIRS, "x"),
    Entry(("ops.l1_loss(x, y)",), "F.l1_loss(x, y)", "np.mean(abs(x - y))", _PAIRS, "x"),
    Entry(("P.L2Loss()(x)",), "(x * x).sum() / 2", "np.vdot(x, x) / 2", _FLOATS, "x"),
    _same("smooth_l1_loss(x, y, reduction='none')", _PAIRS, "x", "P.SmoothL1Loss()(x, y)"),
    _same("huber_loss(x, y)", _PAIRS, "x"),
    _same("binary_cross_entropy(x, y)", _CHANCES, "x", "P.BinaryCrossEntropy()(x, y)"),
    _same("binary_cross_entropy_with_logits(x, y)", _PAIRS, "x", "P.BCEWithLogitsLoss()(x, y)"),
    Entry(
        ("P.SigmoidCrossEntropyWithLogits()(x, y)",),
        "F.binary_cross_entropy_with_logits(x, y, reduction='none')",
        "",
        _PAIRS,
        "x",
    ),
)
