"""Derives the polynomial coefficients: `python -m msops.kernels.fit > msops/kernels/coefficients.py`. Needs mpmath."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mpmath as mp
import numpy as np

mp.mp.dps = 60
_REDUCED = mp.log(2) / 2 * mp.mpf("1.001")  # the largest r in x = n ln 2 + r, with room for the rounding of n


def _of_square(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda square: function(mp.sqrt(square))


#: name: (what it approximates, the function, its interval, the number of terms for float32 and for float64)
POLYNOMIALS: dict[str, tuple[str, Callable[[Any], Any], tuple[Any, Any], int, int]] = {
    "COSH_TAIL": ("(cosh(r) - 1) / r^2 in r^2", _of_square(lambda r: (mp.cosh(r) - 1) / r**2), (0, _REDUCED**2), 3, 5),
    "SINH_TAIL": ("(sinh(r) - r) / r^3 in r^2", _of_square(lambda r: (mp.sinh(r) - r) / r**3), (0, _REDUCED**2), 2, 5),
}


def module_text() -> str:
    lines = ['"""Polynomials by the size of the float, highest power first. Written by `fit.py`: do not edit."""']
    for name, (meaning, function, interval, *terms) in POLYNOMIALS.items():
        lines += ["", f"# {meaning}", f"{name} = {{"]
        for precision, count in zip((np.float32, np.float64), terms, strict=True):
            coefficients = mp.chebyfit(function, interval, count)
            numbers = [f"        {np.array(float(c), precision).item()!r}," for c in coefficients]
            lines += [f"    {np.dtype(precision).itemsize}: (", *numbers, "    ),"]
        lines.append("}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(module_text(), end="")
