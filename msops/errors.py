"""The error classes that Python lacks, and the one sentence form of an argument error."""

from numpy.exceptions import AxisError

__all__ = ["AxisError", "IndexOutOfRangeError", "complaint"]


class IndexOutOfRangeError(IndexError, RuntimeError):
    """An index lies outside its axis. NumPy code expects an IndexError here, and MindSpore code a RuntimeError."""


def complaint(operator: str, argument: str, expected: str, got: object) -> str:
    return f"For '{operator}', '{argument}' must be {expected}, but got {got}."
