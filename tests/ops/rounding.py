"""References for results that depend on the order of rounding, each with a bound on its error. NumPy only."""

from dataclasses import dataclass

import numpy as np

# Blocked or pairwise summation stays within this many roundings of the sum of magnitudes. A plain loop does not.
SUM_ROUNDINGS = 32


@dataclass(frozen=True)
class Near:
    """A result of `dtype` within `slack` of `exact`. An infinite slack marks an element that may be anything."""

    exact: np.ndarray
    dtype: np.dtype
    slack: np.ndarray

    @property
    def rounded(self):
        with np.errstate(all="ignore"):
            return np.asarray(self.exact).astype(self.dtype)


def assert_near(actual, near, note=""):
    wanted = near.rounded
    assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype), (
        f"got {actual.dtype}{actual.shape}, expected {wanted.dtype}{wanted.shape} {note}"
    )
    with np.errstate(all="ignore"):
        close = np.isfinite(near.exact) & (abs(widened(actual) - near.exact) <= near.slack)
        right = close | (actual == wanted) | (np.isnan(actual) & np.isnan(wanted)) | np.isposinf(near.slack)
    wrong = np.flatnonzero(~right)
    assert not wrong.size, (
        f"{wrong.size} of {actual.size} elements are too far off, first at flat positions {wrong[:5]}: "
        f"got {actual.flat[wrong[:5]]}, expected {wanted.flat[wrong[:5]]} {note}"
    )


def widened(x):
    """A contiguous copy in a float type with more precision, where the platform has one."""
    return x.astype(np.longdouble if x.dtype.itemsize == 8 else np.float64, order="C")


def within_ulps(exact, dtype, count=1, extra=0):
    info = np.finfo(dtype)
    size = np.where(np.isfinite(exact), abs(exact), 0)
    return Near(exact, np.dtype(dtype), count * (size * float(info.eps) + float(info.smallest_subnormal)) + extra)


def _working(x):
    """The limits of the narrowest type that a kernel may accumulate in."""
    return np.finfo(np.promote_types(x.dtype, np.float32))


def _count(x, axis):
    return int(np.prod(np.take(x.shape, np.arange(x.ndim) if axis is None else np.array(axis, int))))


@np.errstate(all="ignore")
def total(x, axis, keepdims, divisor=1):
    wide, working = widened(x), _working(x)
    magnitude = np.where(np.isfinite(wide), abs(wide), 0).sum(axis, keepdims=keepdims)
    roundings = min(_count(x, axis), SUM_ROUNDINGS)
    slack = np.where(magnitude > working.max, np.inf, magnitude * roundings * float(working.eps) / max(divisor, 1))
    return within_ulps(wide.sum(axis, keepdims=keepdims) / divisor, x.dtype, extra=slack)


def mean(x, axis, keepdims):
    return total(x, axis, keepdims, _count(x, axis))


@np.errstate(all="ignore")
def product(x, axis, keepdims):
    wide, working = widened(x), _working(x)
    exponents = np.nan_to_num(np.log2(abs(wide)), nan=0, posinf=0, neginf=0)
    highest, lowest = (side(exponents, 0).sum(axis, keepdims=keepdims) for side in (np.maximum, np.minimum))
    leaves_range = (highest >= working.maxexp - 1) | (lowest <= working.minexp)  # in some order of the factors
    exact = wide.prod(axis, keepdims=keepdims)
    slack = np.where(np.isfinite(exact), abs(exact), 0) * _count(x, axis) * float(working.eps)
    return within_ulps(exact, x.dtype, extra=np.where(leaves_range, np.inf, slack))


@np.errstate(all="ignore")
def softmax(x, axis, log=False):
    wide, working = widened(x), _working(x)
    shifted = wide - wide.max(axis, keepdims=True, initial=-np.inf)
    sums = np.exp(shifted).sum(axis, keepdims=True)
    # Rounding `shifted` is an absolute error in the logarithm, so a relative one in the probability.
    error = (np.where(np.isfinite(shifted), abs(shifted), 0) + SUM_ROUNDINGS) * float(working.eps)
    if log:
        return within_ulps(shifted - np.log(sums), x.dtype, extra=error)
    exact = np.exp(shifted) / sums
    return within_ulps(exact, x.dtype, extra=exact * error)
