"""The five founding operators."""

from ...inputs import Input
from ..entry import Entry

_FLOATS = ({"x": Input((12, 20))}, {"x": Input((1500, 1100))})
_INTEGERS = tuple({name: Input(case["x"].shape, "int32") for name in "xy"} for case in _FLOATS)
_INDEXED = tuple({**case, "i": Input(case["x"].shape, "int64", below=case["x"].shape[1])} for case in _FLOATS)
_LISTED = tuple({**case, "i": Input((3,), "int64", values=(0, 7, 11))} for case in _FLOATS)

ENTRIES = (
    Entry(("ops.cosh(x)", "x.cosh()", "P.Cosh()(x)"), "torch.cosh(x)", "np.cosh(x)", _FLOATS, "x"),
    Entry(("ops.bitwise_or(x, y)", "x.bitwise_or(y)", "P.BitwiseOr()(x, y)"), "x | y", "x | y", _INTEGERS),
    Entry(
        ("ops.gather_elements(x, 1, i)", "x.gather_elements(1, i)", "P.GatherD()(x, 1, i)"),
        "torch.gather(x, 1, i)",
        "np.take_along_axis(x, i, 1)",
        _INDEXED,
        "x",
    ),
    Entry(
        ("ops.index_fill(x, 1, i, 0.5)", "x.index_fill(1, i, 0.5)", "P.IndexFill()(x, 1, i, 0.5)"),
        "torch.index_fill(x, 1, i, 0.5)",
        "",
        _LISTED,
        "x",
    ),
    Entry(
        ("ops.kthvalue(x, 9)[0]", "x.kthvalue(9)[0]", "P.KthValue()(x, 9)[0]"),
        "torch.kthvalue(x, 9)[0]",
        "np.partition(x, 8)[:, 8]",
        _FLOATS,
        "x",
    ),
)
