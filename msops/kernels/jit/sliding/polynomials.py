"""The transforms of Winograd's F(4x4, 3x3) along one axis.

They evaluate polynomials at 0, ±A, ±B and infinity, and interpolate. These points lose fewer bits than ±1 and ±2.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msops.kernels.jit.lanes import Lanes, fma

A, B = 0.625, 1.5
_A2, _B2 = A * A, B * B
_AT_0, _AT_A, _AT_B = 1 / (_A2 * _B2), 1 / (2 * _A2 * (_A2 - _B2)), 1 / (2 * _B2 * (_B2 - _A2))

Row = Sequence[Lanes]


def of_inputs(d: Row) -> Row:
    ends = [fma(d[i], _A2 * _B2, fma(d[i + 2], -_A2 - _B2, d[i + 4])) for i in (0, 1)]
    pairs = [(point, fma(d[2], -other, d[4]), fma(d[1], -other, d[3])) for point, other in ((A, _B2), (B, _A2))]
    return [ends[0], *[fma(odd, sign * point, even) for point, even, odd in pairs for sign in (1, -1)], ends[1]]


def of_weights(g: Row) -> Row:
    pairs = [(point, fma(g[2], point * point, g[0])) for point in (A, B)]
    return [g[0], *[fma(g[1], sign * point, even) for point, even in pairs for sign in (1, -1)], g[2]]


def interpolated(m: Row) -> Row:
    even_a, odd_a, even_b, odd_b = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return [
        fma(even_a, _AT_A, fma(even_b, _AT_B, m[0] * _AT_0)),
        fma(odd_a, A * _AT_A, odd_b * (B * _AT_B)),
        fma(even_a, _A2 * _AT_A, even_b * (_B2 * _AT_B)),
        fma(odd_a, A * _A2 * _AT_A, fma(odd_b, B * _B2 * _AT_B, m[5])),
    ]


def of_gradients(y: Row) -> Row:
    """The transpose of `interpolated`."""
    pairs = [
        (point * scale, fma(y[2], point * point, y[0]) * scale, fma(y[3], point * point, y[1]))
        for point, scale in ((A, _AT_A), (B, _AT_B))
    ]
    return [y[0] * _AT_0, *[fma(odd, sign * factor, even) for factor, even, odd in pairs for sign in (1, -1)], y[3]]


def to_weights(m: Row) -> Row:
    """The transpose of `of_weights`."""
    even_a, even_b = m[1] + m[2], m[3] + m[4]
    return [m[0] + even_a + even_b, fma(m[1] - m[2], A, (m[3] - m[4]) * B), fma(even_a, _A2, fma(even_b, _B2, m[5]))]


def both_ways(
    transform: Callable[[Row], Row],
    side: int,
    read: Callable[[int, int], Lanes],
    write: Callable[[int, int, Lanes], None],
) -> None:
    columns = [transform([read(y, x) for y in range(side)]) for x in range(side)]
    for y, row in enumerate(zip(*columns, strict=True)):
        for x, value in enumerate(transform(row)):
            write(y, x, value)
