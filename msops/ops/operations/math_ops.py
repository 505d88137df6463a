"""The elementwise Primitives."""

# ruff: noqa: F403, F405
from msops.ops.math_ops import *

__all__ = [
    "Abs", "Add", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Cast", "Ceil", "Cos", "Cosh", "Div", "Equal", "Erf", "Exp",
    "Expm1", "Floor", "FloorDiv", "FloorMod", "Greater", "GreaterEqual", "Invert", "IsFinite", "IsInf", "IsNan", "Less",
    "LessEqual", "Log", "Log1p", "LogicalAnd", "LogicalNot", "LogicalOr", "Maximum", "Minimum", "Mod", "Mul", "Neg",
    "NotEqual", "Pow", "ReLU", "RealDiv", "Reciprocal", "Round", "Rsqrt", "Select", "Sigmoid", "Sign", "Sin", "Sinh",
    "Sqrt", "Square", "Sub", "Tanh", "Trunc",
]  # fmt: skip
