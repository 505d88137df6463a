"""What programs do between their main operators: conversions, updates in place, sampling and small statistics."""

from dataclasses import replace

from ...inputs import Input
from ..entry import Entry, Inputs

_SHAPES = (12, 20), (1500, 1100)


def _of(**recipes: Input) -> tuple[Inputs, ...]:
    return tuple({name: replace(x, shape=shape) for name, x in recipes.items()} for shape in _SHAPES)


def _method(call: str, numpy: str, cases: tuple[Inputs, ...], by: str = "") -> Entry:
    return Entry((call,), call, numpy, cases, by)


_FLOAT, _POSITIVE = Input(()), Input((), span=(1, 2))
_X, _XY, _MASKED = _of(x=_FLOAT), _of(x=_FLOAT, y=_FLOAT), _of(x=_FLOAT, m=Input((), "bool"), y=_FLOAT)
_PIXELS = ({"x": Input((8, 8, 3), "uint8")}, {"x": Input((720, 1280, 3), "uint8")})
_IMAGES = ({"x": Input((2, 8, 6, 6))}, {"x": Input((8, 64, 56, 56))})
_CHANCES = tuple({"x": Input(shape, span=(0.1, 1))} for shape in [(4, 20), (8, 32_000), (4096, 100)])
_PICKS = tuple({"x": Input((n,)), "i": Input((n,), "int64", below=n)} for n in (240, 500_000))
_RUNS = tuple({"x": Input((n,), "int32", below=n // 8, data="sorted")} for n in (240, 1_000_000))
_LENGTHS = tuple({"i": Input((n,), "int64", below=length), "x": Input((length,))} for n, length in _SHAPES)
_POINTS = tuple(
    {"x": Input((side, side)), "i": Input((count, 2), "int64", below=side), "u": Input((count,), data="constant")}
    for side, count in [(20, 50), (700, 100_000)]
)

ENTRIES = (
    _method("x.clone()", "x.copy('K')", _X),
    _method("x.double()", "x.astype('f8')", _X),
    _method("x.int()", "x.astype('i4')", _X),
    _method("m.float()", "m.astype('f4')", _of(m=Input((), "bool"))),
    _method("x.permute(2, 0, 1).float().contiguous() / 255", "x.transpose(2, 0, 1).astype('f4', 'C') / 255", _PIXELS),
    _method("x.copy_(y)", "np.copyto(x, y) or x", _XY),
    _method("x.fill_(2)", "x.fill(2) or x", _X),
    _method("x.add_(y)", "np.add(x, y, out=x)", _XY),
    _method("x.clamp_(-1, 1)", "np.clip(x, -1, 1, out=x)", _X),
    _method("x.masked_fill_(m, 0)", "np.putmask(x, m, 0) or x", _of(x=_FLOAT, m=Input((), "bool"))),
    _method("x.masked_scatter(m, y)", "", _MASKED),
    Entry(("ops.assign_sub(x, y)", "P.AssignSub()(x, y)"), "x.sub_(y)", "np.subtract(x, y, out=x)", _XY),
    Entry(
        ("ops.addcdiv(x, y, z, 0.5)",),
        "torch.addcdiv(x, y, z, value=0.5)",
        "x + 0.5 * y / z",
        _of(x=_FLOAT, y=_FLOAT, z=_POSITIVE),
        "x y z",
    ),
    Entry(("ops.bitwise_right_shift(x, 3)",), "x >> 3", "x >> 3", _of(x=Input((), "int32"))),
    Entry(("ops.threshold(x, 1.0, 0.0)",), "F.threshold(x, 1.0, 0.0)", "np.where(x > 1, x, 0)", _X, "x"),
    Entry(("ops.triu(x, 1)", "x.triu(1)", "P.Triu(1)(x)"), "x.triu(1)", "np.triu(x, 1)", _X, "x"),
    Entry(("ops.pixel_shuffle(x, 2)",), "F.pixel_shuffle(x, 2)", "", _IMAGES, "x"),
    Entry(("ops.pixel_unshuffle(x, 2)",), "F.pixel_unshuffle(x, 2)", "", _IMAGES, "x"),
    Entry(("ops.take(x, i)", "x.take(i)"), "x.take(i)", "x.take(i)", _PICKS, "x"),
    Entry(
        ("ops.sequence_mask(i, len(x))",),
        "torch.arange(len(x)) < i[:, None]",
        "np.arange(len(x)) < i[:, None]",
        _LENGTHS,
    ),
    Entry(
        ("ops.tensor_scatter_update(x, i, u)", "P.TensorScatterUpdate()(x, i, u)"),
        "x.index_put((i[:, 0], i[:, 1]), u)",
        "",
        _POINTS,
    ),
    Entry(("ops.unique_consecutive(x)",), "torch.unique_consecutive(x)", "", _RUNS),
    _method("x.sum()", "x.sum()", _of(x=_POSITIVE), "x"),
    _method("x.max()", "x.max()", _X),
    _method("x.argmax()", "x.argmax()", _X),
    _method("(x == y).sum()", "(x == y).sum()", _of(x=Input((), "int64", below=4), y=Input((), "int64", below=4))),
    Entry(("ops.aminmax(x, axis=1)",), "torch.aminmax(x, dim=1)", "(x.min(1), x.max(1))", _X),
    Entry(("ops.var_mean(x, 1)",), "torch.var_mean(x, 1, correction=0)", "(x.var(1), x.mean(1))", _X, "x"),
    Entry(("ops.softmax(x, 0)", "P.Softmax(0)(x)"), "x.softmax(0)", "", _X, "x"),
    Entry(
        ("ops.clip_by_global_norm((x, y))",),
        "torch._foreach_mul((x, y), (1 / torch.hypot(x.norm(), y.norm())).clamp(max=1))",
        "",
        _XY,
    ),
    # Draws differ between libraries, and from call to call, so they are not compared.
    Entry(("ops.bernoulli(x, 0.3)",), "torch.bernoulli(x, 0.3)", "", _X),
    Entry(("ops.multinomial(x, 1)",), "torch.multinomial(x, 1)", "", _CHANCES),
    Entry(("ops.randperm(len(x))",), "torch.randperm(len(x))", "np.random.permutation(len(x))", _PICKS),
)
