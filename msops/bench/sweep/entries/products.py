"""Matrix products."""

from ...inputs import Input, Layout
from ..entry import Entry, Inputs

Shape = tuple[int, ...]


def _pair(
    x: Shape, y: Shape, left: Layout = "contiguous", right: Layout = "contiguous", dtype: str = "float32"
) -> Inputs:
    return {"x": Input(x, dtype, left), "y": Input(y, dtype, right)}


def _layer(x: Shape, outputs: int) -> Inputs:
    return {"x": Input(x), "w": Input((outputs, x[-1])), "b": Input((outputs,))}


def _added(*shapes: Shape) -> Inputs:
    return dict(zip("zxy", map(Input, shapes), strict=True))


def _entry(ours: str, torch: str, numpy: str, *cases: Inputs) -> Entry:
    return Entry(tuple(ours.split("; ")), torch, numpy, cases, " ".join(cases[0]))


_SMALL = _pair((12, 20), (20, 16))
_MATRICES = (
    _SMALL,
    _pair((512, 512), (512, 512)),
    _pair((301, 517), (517, 403)),
    _pair((600, 400), (400, 500), left="transposed"),
    _pair((600, 400), (400, 500), right="transposed"),
    _pair((300, 300), (300, 300), "stepped", "sliced"),
    _pair((50_000, 12), (12, 5)),
    _pair((1500, 8), (8, 1100)),
    _pair((10, 60_000), (60_000, 14)),
    _pair((300, 400), (400, 300), dtype="float64"),
)
_BATCHES = (
    _pair((4, 6, 8), (4, 8, 5)),
    _pair((96, 100, 32), (96, 32, 100)),
    _pair((30_000, 3, 3), (30_000, 3, 3)),
    _pair((5000, 1, 64), (5000, 64, 1)),
)
_BROADCAST = (
    _SMALL,
    _pair((16, 50, 200), (200, 300)),
    _pair((100, 200), (16, 200, 90)),
    _pair((8, 1, 40, 64), (6, 64, 70)),
)
_MATRIX_VECTOR = _pair((12, 20), (20,)), _pair((1500, 1100), (1100,)), _pair((100_000, 10), (10,))
_VECTORS = _pair((200,), (200,)), _pair((1_000_000,), (1_000_000,))
_OUTER = _pair((12,), (20,)), _pair((1500,), (1100,))
_LAYERS = _layer((4, 20), 16), *[_layer((rows, 768), 3072) for rows in (1, 8, 32)], _layer((8, 100, 384), 384)
_FOUR_AXES = _pair((2, 5, 3, 4), (2, 5, 3, 4)), _pair((8, 100, 12, 32), (8, 100, 12, 32))
_CHAINS = _added((6, 8), (8, 5), (5, 7)), _added((400, 500), (500, 600), (600, 8))

ENTRIES = (
    _entry("ops.mm(x, y); x.mm(y); P.MatMul()(x, y)", "torch.mm(x, y)", "x @ y", *_MATRICES),
    _entry("ops.bmm(x, y); x.bmm(y); P.BatchMatMul()(x, y)", "torch.bmm(x, y)", "x @ y", *_BATCHES),
    _entry("ops.matmul(x, y); x @ y", "x @ y", "x @ y", *_BROADCAST, _pair((1100,), (1100, 1500)), _VECTORS[1]),
    Entry(("ops.matmul(x, y)",), "x @ y", "x @ y", tuple(_pair((n, n), (n, n), dtype="int32") for n in (12, 200))),
    _entry("ops.mv(x, y)", "torch.mv(x, y)", "x @ y", *_MATRIX_VECTOR),
    _entry("ops.dense(x, w, b); P.Dense()(x, w, b)", "F.linear(x, w, b)", "x @ w.T + b", *_LAYERS),
    _entry("ops.dot(x, y); x.dot(y)", "torch.dot(x, y)", "np.dot(x, y)", *_VECTORS),
    _entry(
        "ops.inner(x, y); x.inner(y)", "torch.inner(x, y)", "np.inner(x, y)", _VECTORS[0], _pair((300, 200), (400, 200))
    ),
    _entry("ops.outer(x, y); x.outer(y)", "torch.outer(x, y)", "np.outer(x, y)", *_OUTER),
    _entry("ops.ger(x, y); x.ger(y); P.Ger()(x, y)", "torch.outer(x, y)", "np.outer(x, y)", *_OUTER),
    _entry("ops.vecdot(x, y)", "torch.linalg.vecdot(x, y)", "np.einsum('...i,...i', x, y)", *_FOUR_AXES),
    _entry(
        "ops.tensor_dot(x, y, ((1, 3), (1, 3)))",
        "torch.tensordot(x, y, ((1, 3), (1, 3)))",
        "np.tensordot(x, y, ((1, 3), (1, 3)))",
        *_FOUR_AXES,
    ),
    _entry(
        "ops.einsum('bqhd,bkhd->bhqk', x, y); P.Einsum('bqhd,bkhd->bhqk')((x, y))",
        "torch.einsum('bqhd,bkhd->bhqk', x, y)",
        "np.einsum('bqhd,bkhd->bhqk', x, y, optimize=True)",
        *_FOUR_AXES,
    ),
    _entry(
        "ops.einsum('ij,jk,kl', z, x, y)",
        "torch.einsum('ij,jk,kl', z, x, y)",
        "np.einsum('ij,jk,kl', z, x, y, optimize=True)",
        *_CHAINS,
    ),
    _entry(
        "ops.addmm(z, x, y); z.addmm(x, y)",
        "torch.addmm(z, x, y)",
        "z + x @ y",
        _added((16,), (12, 20), (20, 16)),
        _added((500, 300), (500, 200), (200, 300)),
    ),
    _entry(
        "ops.baddbmm(z, x, y); z.baddbmm(x, y)",
        "torch.baddbmm(z, x, y)",
        "z + x @ y",
        _added((5,), (4, 6, 8), (4, 8, 5)),
        _added((48, 100, 100), (48, 100, 32), (48, 32, 100)),
    ),
    _entry(
        "ops.addbmm(z, x, y); z.addbmm(x, y)",
        "torch.addbmm(z, x, y)",
        "z + (x @ y).sum(0)",
        _added((5,), (4, 6, 8), (4, 8, 5)),
        _added((100, 100), (48, 100, 32), (48, 32, 100)),
    ),
    _entry(
        "ops.addmv(z, x, y); z.addmv(x, y)",
        "torch.addmv(z, x, y)",
        "z + x @ y",
        _added((12,), (12, 20), (20,)),
        _added((1500,), (1500, 1100), (1100,)),
    ),
    _entry(
        "ops.addr(z, x, y); z.addr(x, y)",
        "torch.addr(z, x, y)",
        "z + np.outer(x, y)",
        _added((12, 20), (12,), (20,)),
        _added((1500, 1100), (1500,), (1100,)),
    ),
)
