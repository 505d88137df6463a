"""The methods for matrix products."""

from msops.ops.recording import Operand


class ProductMethods(Operand):
    __slots__ = ()
