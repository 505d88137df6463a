"""Layers that do more than call one operator, and the optimizers."""

from ...inputs import Input
from ..entry import Entry, Inputs


def _of(*shapes: tuple[int, ...]) -> tuple[Inputs, ...]:
    return tuple({"x": Input(shape)} for shape in shapes)


def _layer(ours: str, torch: str, cases: tuple[Inputs, ...]) -> Entry:
    """torch's Parameters ask for no gradient, so that its forward call records nothing."""
    layers = f"nn.{ours}", f"torch.nn.{torch}.to(x.dtype).requires_grad_(False)"
    return Entry((f"layer(x)  # {ours.partition('(')[0]}",), "layer(x)", "", cases, "x", layers)


def _optimizer(ours: str, torch: str) -> Entry:
    """Each step moves the weights on, so the results are not compared."""
    layers = f"nn.{ours.replace('(', '([ms.Parameter(w)], ', 1)}", f"torch.optim.{torch.replace('(', '([w], ', 1)}"
    step = f"layer((g,)) and layer.parameters[0]  # {ours.partition('(')[0]}"
    return Entry((step,), "setattr(w, 'grad', g) or layer.step() or w", "", _STEPS, layers=layers)


_ROWS = _of((12, 20), (1500, 1100))
_SEQUENCES = _of((2, 6, 20), (16, 128, 600))
_IMAGES = _of((2, 6, 12, 12), (8, 64, 56, 56))
_STEPS = tuple({"w": case["x"], "g": case["x"]} for case in _ROWS)

ENTRIES = (
    _layer("GLU()", "GLU()", _ROWS),
    _layer("LayerNorm(x.shape[1:], epsilon=1e-5)", "LayerNorm(x.shape[1:])", _ROWS),
    _layer("BatchNorm2d(x.shape[1])", "BatchNorm2d(x.shape[1]).eval()", _IMAGES),
    _layer("InstanceNorm2d(x.shape[1])", "InstanceNorm2d(x.shape[1], affine=True)", _IMAGES),
    _layer("MaxPool1d(3, 2)", "MaxPool1d(3, 2)", _SEQUENCES),
    _layer("AvgPool1d(3, 2)", "AvgPool1d(3, 2)", _SEQUENCES),
    _layer("AdaptiveAvgPool1d(1)", "AdaptiveAvgPool1d(1)", _SEQUENCES),
    _optimizer("SGD(1e-3)", "SGD(1e-3, fused=True)"),
    _optimizer("Momentum(1e-3, 0.9)", "SGD(1e-3, 0.9, fused=True)"),
    _optimizer("Adam(1e-3)", "Adam(1e-3, fused=True)"),
    _optimizer("AdamWeightDecay(1e-3, weight_decay=0.01)", "AdamW(1e-3, fused=True)"),
    _optimizer("RMSProp(1e-3)", "RMSprop(1e-3)"),
)
