"""Derives the polynomial coefficients: `python -m msops.kernels.fit > msops/kernels/coefficients.py`. Needs mpmath."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath as mp
import numpy as np

from msops.kernels.constants import ERF_SWITCH, GELU_GATE, PIECE_COUNT, PIECE_WIDTH

_DIGITS = 60
_POINTS = 200
_LN2 = 0.6931471805599453
_REDUCED = _LN2 / 2 * 1.001  # the largest r in x = n ln 2 + r, with room for the rounding of n
_QUARTER_PI = 0.8  # likewise in x = n pi/2 + r
_PLACES_OF_PI = 1216  # the largest exponent of a float64, and a window beyond it
_PIECE_TERMS = 5


class Fit(NamedTuple):
    """A polynomial p for which `head(x) + x^power p(x^step)` is closest to `function(x)`, in relative terms."""

    meaning: str
    function: Callable[[Any], Any]
    head: Callable[[Any], Any]
    power: int
    step: int
    interval: tuple[float, float]
    terms: tuple[int, int]  # for a float32 result and for a float64 one; 0 if there is none
    #: What the error is measured against, if not the function's value
    scale: Callable[[Any], Any] | None = None
    #: Whether it is evaluated in float64 for a float32 result too
    wide: bool = False


def _allowance_of_exp(r: Any) -> Any:
    """What is left of 2 ulp for the fit. An ulp of e^r is half as large below 1, and rounding errors grow with |r|."""
    return (1 if r > 0 else 0.5) * (1 - abs(r))


def _twice_atanh(s: Any) -> Any:
    return 2 * mp.atanh(s)


def _log_erfc(limit: int, terms: tuple[int, int]) -> Fit:
    """An error in the logarithm matters as much as erfc is large."""
    return Fit(
        f"log(erfc(1 + t)) for 1 + t up to {limit}", lambda t: mp.log(mp.erfc(1 + t)), lambda t: 0, 0, 1,
        (0, limit - 1), terms, lambda t: 1 / mp.erfc(1 + t),
    )  # fmt: skip


def _scaled_erfc(centre: int, limit: float, terms: tuple[int, int]) -> Fit:
    """This function stays between 1 and 1.3, so the rounding of q hardly matters."""

    def function(q: Any) -> Any:
        x = centre * (1 + q) / (1 - q)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)

    meaning = f"(1 + 2 x) exp(x^2) erfc(x) - 1 in q = (x - {centre}) / (x + {centre})"
    return Fit(meaning, function, lambda q: 1, 0, 1, (-1, (limit - centre) / (limit + centre)), terms)


def _erfinv(power: int, centre: float, reach: float, terms: tuple[int, int]) -> Fit:
    """In the variable of Giles, w = -log(1 - x^2), or in its square root."""

    def function(t: Any) -> Any:
        x = mp.sqrt(-mp.expm1(-((centre + t) ** power)))
        return mp.erfinv(x) / x

    meaning = f"erfinv(x) / x in t, where ({centre} + t)^{power} = -log(1 - x^2)"
    return Fit(meaning, function, lambda t: 0, 0, 1, (-reach, reach), terms)


_ATANH = Fit("(2 atanh(s) - 2 s) / s^3 in s^2", _twice_atanh, lambda s: 2 * s, 3, 2, (0, 0.2), (3, 8))
_AROUND_ZERO = (-_REDUCED, _REDUCED)

POLYNOMIALS = {
    "COSH_TAIL": Fit("(cosh(r) - 1) / r^2 in r^2", mp.cosh, lambda r: 1, 2, 2, (0, _REDUCED), (3, 5)),
    "SINH_TAIL": Fit("(sinh(r) - r) / r^3 in r^2", mp.sinh, lambda r: r, 3, 2, (0, _REDUCED), (2, 5), mp.cosh),
    "SINH_WIDE_TAIL": Fit("(sinh(x) - x) / x^3 in x^2", mp.sinh, lambda x: x, 3, 2, (0, 1.25), (4, 7)),
    "TANH_TAIL": Fit("(tanh(r) - r) / r^3 in r^2", mp.tanh, lambda r: r, 3, 2, (0, _REDUCED / 2), (2, 6)),
    "EXP_TAIL": Fit("(exp(r) - 1 - r) / r^2", mp.exp, lambda r: 1 + r, 2, 1, _AROUND_ZERO, (5, 10)),
    "EXP_QUICK": Fit("(exp(r) - 1) / r", mp.exp, lambda r: 1, 1, 1, _AROUND_ZERO, (5, 11), _allowance_of_exp),
    "EXPM1_TAIL": Fit("(exp(r) - 1 - r) / r^2", mp.expm1, lambda r: r, 2, 1, _AROUND_ZERO, (5, 11)),
    "ATANH_TAIL": _ATANH,
    "ATANH_WIDE_TAIL": _ATANH._replace(terms=(4, 0), wide=True),
    "ATANH_LONG_TAIL": Fit(
        "(2 atanh(s) - 2 s - 2/3 s^3) / s^5 in s^2",
        _twice_atanh,
        lambda s: 2 * s + 2 * s**3 / 3,
        5,
        2,
        (0, 0.2),
        (0, 9),
    ),
    "SIN_TAIL": Fit("(sin(r) - r) / r^3 in r^2", mp.sin, lambda r: r, 3, 2, (0, _QUARTER_PI), (3, 6)),
    "COS_TAIL": Fit("(cos(r) - 1) / r^2 in r^2", mp.cos, lambda r: 1, 2, 2, (0, _QUARTER_PI), (4, 7)),
    "ERF_TAIL": Fit("(erf(x) - x) / x in x^2", mp.erf, lambda x: x, 1, 2, (0, 1), (7, 12)),
    "LOG_ERFC_TO_4": _log_erfc(4, (7, 0)),
    "LOG_ERFC_TO_6": _log_erfc(6, (0, 18)),
    "SCALED_ERFC_AROUND_2": _scaled_erfc(2, 10.1, (10, 0)),
    "SCALED_ERFC_AROUND_4": _scaled_erfc(4, 27.3, (0, 22)),
    "ERFINV_NEAR": _erfinv(1, 3.125, 3.125, (11, 24)),
    "ERFINV_FAR": _erfinv(2, 3.25, 0.75, (8, 20)),
    "ERFINV_FARTHEST": _erfinv(2, 5, 1.01, (0, 18)),
    "LOG2_NORMAL_TAIL": Fit(
        "(log2(P(X > x)) + 1) / x for a normal X",
        lambda x: mp.log(mp.ncdf(-x), 2),
        lambda x: -1,
        1,
        1,
        (0, 5.5),
        (8, 0),
        lambda x: 1 / mp.ncdf(-x),
    ),
    "EXP2_QUICK": Fit("(2^r - 1) / r", lambda r: 2**r, lambda r: 1, 1, 1, (-0.5, 0.5), (5, 11)),
    "ATANH_THIRD_TAIL": _ATANH._replace(interval=(0, 1 / 3), terms=(4, 9)),
    "TAN_TAIL": Fit("(tan(r) - r) / r^3 in r^2", mp.tan, lambda r: r, 3, 2, (0, _QUARTER_PI), (6, 14)),
    "ASIN_TAIL": Fit("(asin(x) - x) / x^3 in x^2", mp.asin, lambda x: x, 3, 2, (0, 0.5), (5, 12)),
    "ATAN_TAIL": Fit("(atan(x) - x) / x^3 in x^2", mp.atan, lambda x: x, 3, 2, (0, 1), (8, 19)),
}


def _gate(x: Any) -> Any:
    return 1 / (1 + mp.exp(-GELU_GATE[0] * x - GELU_GATE[1] * x**3))


def _erf_excess(twice: Any) -> Any:
    x = twice / 2
    return mp.erf(x) / (x if x < ERF_SWITCH else 1) - 1


PIECEWISE = {
    "ERF_PIECES": ("erf(x) / x - 1 up to the switch and erf(x) - 1 beyond it, at x = size / 2", _erf_excess),
    "GELU_GATE_PIECES": ("gelu(x) / x at x = -size", lambda size: mp.ncdf(-size)),
    "GELU_SLOPE_PIECES": ("The slope of gelu at -size", lambda size: mp.ncdf(-size) - size * mp.npdf(size)),
    "TANH_GELU_GATE_PIECES": ("gelu(x) / x at x = -size, in the tanh form", lambda size: _gate(-size)),
    "TANH_GELU_SLOPE_PIECES": ("Its slope at -size", lambda size: mp.diff(lambda x: x * _gate(x), -size)),
}


def in_pieces(function: Callable[[Any], Any]) -> list[list[Any]]:
    """For each multiple of the width, the Chebyshev interpolant in the distance from it. The last piece is 0."""
    pieces, reach = [], PIECE_WIDTH / 2
    for middle in np.arange(PIECE_COUNT - 1) * PIECE_WIDTH:
        low, terms = mp.mpf(-min(reach, middle)), range(_PIECE_TERMS)
        nodes = [low + (reach - low) * (1 + mp.cospi(mp.mpf(k + 0.5) / _PIECE_TERMS)) / 2 for k in terms]  # Chebyshev's
        powers = mp.matrix([[node**power for power in reversed(terms)] for node in nodes])
        pieces.append([*mp.lu_solve(powers, [function(middle + node) for node in nodes])])
    return [[*row, 0] for row in zip(*pieces, strict=True)]


def minimax(fit: Fit, count: int) -> list[Any]:
    """Remez's exchange on a grid: level the error at `count + 1` points, move them to its peaks, and repeat."""
    low, high = map(mp.mpf, fit.interval)
    grid = [low + (high - low) * mp.sin(mp.pi / 2 * (i + 0.5) / _POINTS) ** 2 for i in range(_POINTS)]
    values = [fit.function(x) for x in grid]
    wanted = [(value - fit.head(x)) / x**fit.power for x, value in zip(grid, values, strict=True)]
    weights = [abs(x**fit.power / (fit.scale(x) if fit.scale else y)) for x, y in zip(grid, values, strict=True)]
    grid = [x**fit.step for x in grid]
    points = [(2 * i + 1) * _POINTS // (2 * count + 3) for i in range(count + 1)]
    for _ in range(30):
        rows = [
            [grid[i] ** k for k in reversed(range(count))] + [(-1) ** turn / weights[i]]
            for turn, i in enumerate(points)
        ]
        coefficients = list(mp.lu_solve(rows, [wanted[i] for i in points]))[:-1]
        errors = [(_horner(coefficients, x) - y) * weight for x, y, weight in zip(grid, wanted, weights, strict=True)]
        peaks = _peaks(errors, count + 1)
        if peaks == points:
            return coefficients
        points = peaks
    raise ArithmeticError(f"The fit of {fit.meaning} does not settle.")


def _horner(coefficients: list[Any], x: Any) -> Any:
    total = 0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


def _peaks(errors: list[Any], count: int) -> list[int]:
    """Where the error is largest in each of `count` neighbouring stretches of one sign."""
    stretches = itertools.groupby(range(len(errors)), lambda i: errors[i] > 0)
    peaks = [max(stretch, key=lambda i: abs(errors[i])) for _, stretch in stretches]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def _tuple_text(key: str, numbers: list[Any], dtype: str) -> list[str]:
    text = " ".join([f"{number!r}," for number in np.array([float(n) for n in numbers], dtype).tolist()])
    return [f"    {key}(", *textwrap.wrap(text, 120, initial_indent=" " * 8, subsequent_indent=" " * 8), "    ),"]


@mp.workdps(_DIGITS)  # type: ignore[untyped-decorator]
def module_text() -> str:
    lines = ['"""Polynomials by the size of the float, highest power first. Written by `fit.py`: do not edit."""']
    lines += ["", "# fmt: off"]
    for name, fit in POLYNOMIALS.items():
        lines += ["", f"# {fit.meaning}", f"{name} = {{"]
        for size, count in zip((4, 8), fit.terms, strict=True):
            if count:
                lines += _tuple_text(f"{size}: ", minimax(fit, count), "f8" if fit.wide else f"f{size}")
        lines.append("}")
    for name, (meaning, function) in PIECEWISE.items():
        rows = [line for row in in_pieces(function) for line in _tuple_text("", row, "f4")]
        lines += ["", f"# {meaning}", f"{name} = (", *rows, ")"]
    with mp.workprec(2 * _PLACES_OF_PI):
        digits = f"{int(mp.ldexp(2 / mp.pi, _PLACES_OF_PI)):x}"
    lines += ["", "# The leading bits of 2 / pi", "TWO_OVER_PI = int("]
    lines += ["\n".join([f'    "{part}"' for part in textwrap.wrap(digits, 76)]) + ",", "    16,", ")"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(module_text(), end="")
