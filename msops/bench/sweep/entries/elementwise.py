"""Elementwise operators and activations."""

from typing import Any

from ...inputs import Input
from ..entry import Entry, Inputs

_SHAPES = ((12, 20), (1300, 900))


def _cases(names: str = "x", dtype: str = "float32", **recipe: Any) -> tuple[Inputs, ...]:
    """An input that is named `m` is a mask."""
    return tuple(
        {name: Input(shape, "bool") if name == "m" else Input(shape, dtype, **recipe) for name in names}
        for shape in _SHAPES
    )


def _ours(name: str, primitive: str, args: str, has_method: bool = True) -> tuple[str, ...]:
    first, _, rest = args.partition(", ")
    spellings = (
        f"ops.{name}({args})",
        has_method and f"{first}.{name}({rest})",
        primitive and f"P.{primitive}()({args})",
    )
    return tuple(spelling for spelling in spellings if spelling)


def _same(name: str, primitive: str, numpy: str | None, cases: tuple[Inputs, ...], by: bool = True) -> Entry:
    """An operator that torch has under our name. None stands for that name in NumPy too."""
    args = ", ".join(cases[0])
    numpy = f"np.{name}({args})" if numpy is None else numpy
    return Entry(_ours(name, primitive, args), f"torch.{name}({args})", numpy, cases, " ".join(cases[0]) * by)


def _activation(name: str, primitive: str, torch: str = "", numpy: str = "") -> Entry:
    return Entry(_ours(name, primitive, "x", has_method=False), torch or f"F.{name}(x)", numpy, _X, "x")


_X, _XY, _XYZ = _cases(), _cases("xy"), _cases("xyz")
_POSITIVE, _POSITIVES = _cases(span=(1.1, 9)), _cases("xy", span=(1.1, 9))
_WITHIN_ONE = _cases(span=(-0.99, 0.99))
_INTEGERS, _BOOLS = _cases("xy", "int32"), _cases("xy", "bool")
_CHANNELS = tuple(
    {"x": Input(shape), "w": Input(shape[1:2])} for shape in ((2, 6, 5, 5), (16, 96, 28, 28), (64, 400, 7, 7))
)
_ROWS = tuple({"x": Input(shape), "y": Input(shape[1:])} for shape in (*_SHAPES, (300_000, 3)))

ENTRIES = (
    _same("add", "Add", None, _XY + _ROWS[1:]),
    _same("sub", "Sub", "x - y", _XY),
    _same("mul", "Mul", "x * y", _XY),
    _same("div", "Div", "x / y", _POSITIVES),
    _same("pow", "Pow", "x ** y", _POSITIVES),
    _same("maximum", "Maximum", None, _XY),
    _same("minimum", "Minimum", None, _XY),
    _same("floor_divide", "FloorDiv", None, _POSITIVES, by=False),
    _same("remainder", "FloorMod", None, _POSITIVES),
    _same("fmod", "Mod", None, _POSITIVES),
    _same("atan2", "Atan2", "np.arctan2(x, y)", _XY),
    _same("hypot", "Hypot", None, _XY),
    _same("xlogy", "Xlogy", "x * np.log(y)", _POSITIVES),
    _same("lerp", "Lerp", "x + z * (y - x)", _XYZ),
    _same("addcmul", "", "x + y * z", _XYZ),
    _same("isclose", "IsClose", None, _XY, by=False),
    Entry(("x * 0.5",), "x * 0.5", "x * 0.5", _X, "x"),
    Entry(("1 - x",), "1 - x", "1 - x", _X, "x"),
    Entry(("x ** 2",), "x ** 2", "x ** 2", _X, "x"),
    Entry(("x // 7",), "x // 7", "x // 7", _cases(dtype="int32") + _cases(dtype="int64")[1:]),
    Entry(("x % 7",), "x % 7", "x % 7", _cases(dtype="int32") + _cases(dtype="int64")[1:]),
    Entry(("P.RealDiv()(x, y)",), "x / y", "x / y", _POSITIVES, "x y"),
    Entry(("ops.truncate_div(x, y)",), "torch.div(x, y, rounding_mode='trunc')", "np.trunc(x / y)", _POSITIVES),
    Entry(("P.SquaredDifference()(x, y)",), "(x - y).square()", "np.square(x - y)", _XY, "x y"),
    Entry(("P.DivNoNan()(x, y)",), "torch.where(y == 0, 0, x / y)", "np.where(y == 0, 0, x / y)", _POSITIVES, "x y"),
    Entry(_ours("xdivy", "Xdivy", "x, y"), "torch.where(x == 0, 0, x / y)", "", _POSITIVES, "x y"),
    Entry(("ops.addn((x, y, z))", "P.AddN()((x, y, z))"), "x + y + z", "x + y + z", _XYZ, "x y z"),
    Entry(
        ("ops.bias_add(x, w)", "P.BiasAdd()(x, w)"), "x + w[:, None, None]", "x + w[:, None, None]", _CHANNELS, "x w"
    ),
    Entry(("ops.prelu(x, w)", "P.PReLU()(x, w)"), "F.prelu(x, w)", "", _CHANNELS, "x w"),
    Entry(_ours("clamp", "", "x, -1, 1"), "torch.clamp(x, -1, 1)", "np.clip(x, -1, 1)", _X, "x"),
    Entry(("ops.clip_by_value(x, -1.0, 1.0)",), "torch.clamp(x, -1.0, 1.0)", "np.clip(x, -1.0, 1.0)", _X, "x"),
    Entry(
        _ours("masked_fill", "MaskedFill", "x, m, -1e9"),
        "x.masked_fill(m, -1e9)",
        "np.where(m, -1e9, x)",
        _cases("xm"),
        "x",
    ),
    Entry(
        ("ops.where(m, x, y)", "P.Select()(m, x, y)"), "torch.where(m, x, y)", "np.where(m, x, y)", _cases("xym"), "x y"
    ),
    Entry(("ops.cast(x, ms.float16)", "x.half()"), "x.half()", "x.astype(np.float16)", _X),
    _same("neg", "Neg", "-x", _X),
    *[
        _same(name, name.capitalize(), None, _X)
        for name in ("abs", "square", "exp", "expm1", "sin", "cos", "sinh", "tanh")
    ],
    *[_same(name, name.capitalize(), None, _X, by=False) for name in ("sign", "floor", "ceil", "round", "trunc")],
    *[_same(name, name.capitalize(), None, _POSITIVE) for name in ("sqrt", "reciprocal", "log", "log1p")],
    *[_same(name, "", None, _POSITIVE) for name in ("log2", "log10")],
    *[_same(name, name.capitalize(), "", _X) for name in ("sigmoid", "erf", "erfc")],
    _same("rsqrt", "Rsqrt", "1 / np.sqrt(x)", _POSITIVE),
    _same("erfinv", "Erfinv", "", _WITHIN_ONE),
    _same("tan", "Tan", None, _WITHIN_ONE),
    _same("asin", "Asin", "np.arcsin(x)", _WITHIN_ONE),
    _same("acos", "ACos", "np.arccos(x)", _WITHIN_ONE),
    _same("atan", "Atan", "np.arctan(x)", _X),
    _same("asinh", "Asinh", "np.arcsinh(x)", _X),
    _same("acosh", "Acosh", "np.arccosh(x)", _POSITIVE),
    _same("atanh", "Atanh", "np.arctanh(x)", _WITHIN_ONE),
    _same("nan_to_num", "NanToNum", None, _X),
    _same("eq", "Equal", "x == y", _XY, by=False),
    _same("ne", "NotEqual", "x != y", _XY, by=False),
    *[
        _same(name, name.title().replace("_", ""), None, _XY, by=False)
        for name in ("greater", "greater_equal", "less", "less_equal")
    ],
    *[_same(f"is{name}", f"Is{name.title()}", None, _X, by=False) for name in ("nan", "inf", "finite")],
    *[_same(f"logical_{name}", f"Logical{name.title()}", None, _BOOLS, by=False) for name in ("and", "or", "xor")],
    _same("logical_not", "LogicalNot", None, _cases(dtype="bool"), by=False),
    *[_same(f"bitwise_{name}", f"Bitwise{name.title()}", None, _INTEGERS, by=False) for name in ("and", "xor")],
    Entry(_ours("invert", "Invert", "x"), "~x", "~x", _cases(dtype="int32")),
    _activation("relu", "ReLU", numpy="np.maximum(x, 0)"),
    _activation("relu6", "ReLU6", numpy="np.clip(x, 0, 6)"),
    _activation("leaky_relu", "", "F.leaky_relu(x, 0.2)"),
    _activation("hardtanh", "", numpy="np.clip(x, -1, 1)"),
    _activation("hardswish", "HSwish"),
    _activation("hardsigmoid", "HSigmoid"),
    _activation("hardshrink", "HShrink"),
    _activation("softshrink", "SoftShrink"),
    _activation("gelu", ""),
    Entry(("ops.gelu(x, 'tanh')", "P.GeLU()(x)"), "F.gelu(x, approximate='tanh')", "", _X, "x"),
    _activation("fast_gelu", "FastGeLU", "x * torch.sigmoid(1.702 * x)"),
    _activation("silu", "SiLU"),
    _activation("softplus", "Softplus"),
    _activation("logsigmoid", ""),
    _activation("mish", "Mish"),
    _activation("softsign", "Softsign", numpy="x / (1 + np.abs(x))"),
    _activation("elu", "Elu"),
    _activation("celu", "CeLU"),
    _activation("selu", "SeLU"),
)
