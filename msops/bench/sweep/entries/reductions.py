"""Reductions, scans, sorts and the normalisations of rows."""

from ...inputs import Input
from ..entry import Entry, Inputs


def _of(*shapes: tuple[int, ...], dtype: str = "float32", span: tuple[float, float] = (-5, 5)) -> tuple[Inputs, ...]:
    return tuple({"x": Input(shape, dtype, span=span)} for shape in shapes)


_SHAPES = (12, 20), (1500, 1100), (30_000, 49)
_ROWS = _of(*_SHAPES)
_COLUMNS = _of((12, 20), (4096, 768), (50_000, 24))
_NEAR_ONE = _of(*_SHAPES, span=(0.99, 1.01))
_IMAGES = _of((2, 3, 8, 8), (32, 64, 28, 28), (32, 256, 7, 7))
_SORTED = _of((12, 20), (20_000, 12), (300, 1100), (500_000,))
_TRUTHS = _of(*_SHAPES[:2], dtype="bool")
_LABELS = ({"x": Input((240,), "int32", below=50)}, {"x": Input((300_000,), "int32", below=20_000)})
_LAYERS = tuple(
    {"x": Input(shape), "w": Input(shape[-1:]), "b": Input(shape[-1:])} for shape in [(12, 20), (2048, 768), (9408, 96)]
)
_SEARCHES = tuple({"s": Input((n,), data="sorted"), "x": Input((count,))} for n, count in [(20, 240), (5000, 200_000)])


def _reduction(name: str, primitive: str, axis: str, cases: tuple[Inputs, ...], by: str = "x") -> Entry:
    ours = f"ops.{name}(x, {axis})", f"x.{name}({axis})", f"P.{primitive}()(x, {axis})"
    return Entry(ours, f"x.{name}({axis})", f"np.{name}(x, {axis})", cases, by)


def _function(call: str, torch: str, numpy: str, cases: tuple[Inputs, ...] = _ROWS, by: str = "x") -> Entry:
    """`call` is the method's name and arguments."""
    name, arguments = call.split("(", 1)
    return Entry((f"ops.{name}(x, {arguments}", f"x.{call}"), torch, numpy, cases, by)


ENTRIES = (
    _reduction("sum", "ReduceSum", "1", _ROWS),
    _reduction("sum", "ReduceSum", "0", _COLUMNS),
    _reduction("sum", "ReduceSum", "(0, 2, 3)", _IMAGES),
    _reduction("mean", "ReduceMean", "(2, 3)", _IMAGES),
    _reduction("prod", "ReduceProd", "1", _NEAR_ONE),
    _reduction("amax", "ReduceMax", "1", _ROWS),
    _reduction("amin", "ReduceMin", "0", _COLUMNS),
    _reduction("any", "ReduceAny", "1", _TRUTHS, ""),
    _reduction("all", "ReduceAll", "0", _TRUTHS, ""),
    _reduction("cumsum", "CumSum", "1", _ROWS),
    _reduction("cumsum", "CumSum", "0", _COLUMNS),
    _reduction("cumprod", "CumProd", "1", _NEAR_ONE),
    _function("cummax(1)[0]", "x.cummax(1)[0]", ""),
    _function("cummin(0)[0]", "x.cummin(0)[0]", "", _COLUMNS),
    _function("argmax(1)", "x.argmax(1)", "x.argmax(1)", by=""),
    _function("argmin(0)", "x.argmin(0)", "x.argmin(0)", _COLUMNS, ""),
    _function("max(1)[0]", "x.max(1)[0]", ""),
    _function("min(0)[0]", "x.min(0)[0]", "", _COLUMNS),
    _function("count_nonzero(1)", "x.count_nonzero(1)", "np.count_nonzero(x, 1)", by=""),
    _function("nansum(1)", "x.nansum(1)", "np.nansum(x, 1)"),
    _function("var(1)", "x.var(1, correction=0)", "x.var(1)"),
    _function("std(0)", "x.std(0, correction=0)", "x.std(0)", _COLUMNS),
    _function("norm(None, 1)", "x.norm(2, 1)", "np.linalg.norm(x, None, 1)"),
    _function("norm(1, 1)", "x.norm(1, 1)", "np.linalg.norm(x, 1, 1)"),
    _function("norm(3, 1)", "x.norm(3, 1)", "np.linalg.norm(x, 3, 1)"),
    _function("logsumexp(1)", "x.logsumexp(1)", ""),
    _function("softmax(1)", "x.softmax(1)", ""),
    _function("log_softmax(1)", "x.log_softmax(1)", ""),
    Entry(("P.L2Normalize(1)(x)",), "F.normalize(x)", "", _ROWS, "x"),
    Entry(
        ("ops.layer_norm(x, w.shape, w, b)", "P.LayerNorm(1, 1, 1e-5)(x, w, b)[0]"),
        "F.layer_norm(x, w.shape, w, b)",
        "",
        _LAYERS,
        "x w b",
    ),
    _function("sort(-1)[0]", "x.sort(stable=True)[0]", "np.sort(x)", _SORTED),
    _function("argsort(-1)", "x.argsort(stable=True)", "np.argsort(x, kind='stable')", _SORTED, ""),
    _function("topk(5)[0]", "x.topk(5)[0]", "", _of((12, 20), (256, 1000), (1, 50_000), (32, 32_000))),
    _function("median(1)[0]", "x.median(1)[0]", ""),
    Entry(  # the libraries order the distinct values differently, but all can put the input together again
        ("(found := ops.unique(x))[0][found[1]]",),
        "(found := x.unique(return_inverse=True))[0][found[1]]",
        "(found := np.unique(x, return_inverse=True))[0][found[1]]",
        _LABELS,
    ),
    Entry(
        ("ops.searchsorted(s, x)", "s.searchsorted(x)", "P.SearchSorted()(s, x)"),
        "torch.searchsorted(s, x)",
        "np.searchsorted(s, x)",
        _SEARCHES,
    ),
)
