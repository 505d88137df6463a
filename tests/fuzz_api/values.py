"""Arguments, as expressions over this module's names, so that a failing call prints as Python."""

import math

import numpy as np

import msops as ms
from msops import Parameter, Tensor, nn, ops
from msops import numpy as mnp

from ..ops.arrays import LAYOUTS

__all__ = ["Parameter", "Tensor", "inf", "mnp", "ms", "nan", "nn", "np", "ops", "t"]

inf, nan = math.inf, math.nan


def t(shape, dtype="float32", layout=None, fill=None):
    """Floats lie between 0 and 1, and integers are indices into an axis of 4."""
    numbers = np.arange(math.prod(shape)).reshape(shape) * 7 + 1
    array = np.asarray((numbers % 23 + 1) / 25 if dtype.startswith("float") else numbers % 4).astype(dtype)
    if fill is not None:
        array.reshape(-1)[::2] = fill
    return Tensor.from_numpy(LAYOUTS[layout](array)) if layout else Tensor(array)


# Nearly every axis has 4 elements, so that random choices often fit together.
FLOATS = ["t((4, 4))", "t((4, 4))", "t((4, 4, 4, 4))", "t((4, 4, 4, 4))", "t((4, 4, 4))", "t((4,))", "t((4,))", "t(())"]
INDICES = [f"t({shape}, 'int32')" for shape in ["(4,)", "(4,)", "(4, 4)", "(4, 1)", "(4, 2)", "()"]]
MASKS = ["t((4, 4), 'bool')", "t((4,), 'bool')"]
PARAMETERS = ["Parameter(t((4, 4)), name='p')", "Parameter(t((4,)), name='p')"]
TENSORS = [*FLOATS, *FLOATS, *INDICES[1:3], *MASKS, PARAMETERS[0]]
SEQUENCES = ["(t((4, 4)), t((4, 4)))", "[t((4,)), t((4,))]"]
INTEGERS = ["0", "1", "1", "2", "2", "4", "4", "-1", "3"]
TUPLES = [
    "(4, 4)",
    "(4, 4)",
    "(1, 0)",
    "(1, 1)",
    "(2, 2)",
    "(0,)",
    "(4,)",
    "(0, 0)",
    "(1, 1, 1, 1)",
    "((1, 1), (1, 2))",
]
NUMBERS = ["0.5", "0.1", "1.0", "2.0", "0.0"]
DTYPES = ["ms.float32", "ms.float32", "ms.int32"]
_WORDS = """mean sum none same valid pad constant reflect edge REFLECT SYMMETRIC circular nearest bilinear bicubic
linear area NHWC NCHW floor trunc add fro ij xy C F relu ones normal ij,jk->ik ii"""
WORDS = [repr(word) for word in _WORDS.split()]
KEYS = ["np.s_[1:, ::-2]", "np.s_[..., None, 1]", "[0, 2]", "np.s_[t((4,), 'int32'), 1:]", *MASKS, *INTEGERS[:3]]
CELLS = ["nn.ReLU()", "nn.Dense(4, 4)", "[nn.ReLU()]", "nn.MSELoss()", "nn.SGD(nn.Dense(4, 4).trainable_params())"]
ANY = [*TENSORS, *INDICES, *SEQUENCES, *INTEGERS, *TUPLES, *NUMBERS, *DTYPES, "True", "False", "None"]

#: What a parameter is likely to take, by the first pattern that its name matches
BY_NAME = {
    "^params$|^parameters$": [f"[{PARAMETERS[0]}]"],
    "^gradients$": ["(t((4, 4)),)"],
    "^key$|^index$|^item$": [*KEYS, *INDICES],
    "dtype|^type$|_type$": DTYPES,
    "^indices$": [*INDICES, "[t((4,), 'int32')]"],
    "^input_sizes$": ["(4, 4, 4, 4)"],
    "equation": ["'ij,jk->ik'", "'ii'", "'...i->i...'"],
    "mode$|reduc|format|order|indexing|activation|_init$|approximate": WORDS,
    "ind(ex|ices)|ids$|lengths|^labels?$|target": [*INDICES, *INDICES, *FLOATS[1:6], "2"],
    "mask$|^cond": [*MASKS, "0", "1"],
    "^ax[ie]s|^dims?[0-9]?$|_dim$|_axis$": ["0", "1", "-1", "(0,)", "(1, 0)"],
    "shape|size|perm|multiples|reps|begin|^end$|stride|pad|dilation|shift": [*TUPLES, *INTEGERS[1:7]],
    "channel|features|^num|^k$|^n$|^m$|group|depth|steps|chunks|repeats|sections": INTEGERS[1:7],
    "tensors|inputs|arrays|^xs$": [*SEQUENCES, *FLOATS],
    "rate$|^lr$|eps|prob$|^p$|momentum|^power$": NUMBERS,
    "network|backbone|_fn$|cell|optimizer": CELLS,
    "^variable$|^ref$|^var$": PARAMETERS,
    "input|^(x|y|a$|b$|other|logit|weight|bias|update|src|source|out_|filter|values|mat|vec|batch|tensor)": TENSORS,
    "^(gamma|beta|mean)": TENSORS,
}

ODD_NUMBERS = [
    *[
        "0",
        "-1",
        "1",
        "2",
        "3",
        "5",
        "-4",
        "-5",
        "7",
        "64",
        "65",
        "1000",
        "-1000",
        "True",
        "np.int8(2)",
        "np.uint64(1)",
    ],
    *["2**31", "-2**31", "2**32 + 1", "2**40", "-2**40", "2**62", "2**63 - 1", "-2**63", "2**63", "2**64", "10**400"],
    *["0.0", "-0.5", "1.0", "1.5", "1e-320", "1e30", "1e308", "nan", "inf", "-inf", "np.float16(2)"],
]
ODD_SHAPES = [
    *["()", "(0,)", "(1,)", "(4,)", "(5,)", "(67,)", "(0, 4)", "(4, 0)", "(0, 0)", "(1, 1)", "(4, 1)", "(1, 4)"],
    *["(3, 5)", "(4, 4)", "(4, 67)", "(4, 4, 4)", "(4, 0, 4)", "(4, 4, 0)", "(4, 4, 4, 4)", "(0, 4, 4, 4)"],
    *["(4, 0, 4, 4)", "(4, 4, 0, 4)", "(4, 4, 4, 0)", "(4, 4, 1, 1)", "(1, 4, 19, 3)", "(4,) * 5", "(1,) * 32"],
]
ODD_DTYPES = ["bool", "int8", "uint8", "int32", "int64", "uint64", "float16", "float32", "float64"]
ODD_FILLS = {"f": ["nan", "inf", "-inf", "0", "-1", "6e4"], "i": ["-1", "-4", "-5", "4", "127"], "u": ["4", "255"]}
ODD_LAYOUTS = list(LAYOUTS)
ODD_OBJECTS = [
    *["None", "None", "''", "'a'", "b'a'", "1j", "...", "object()", "{}", "{'a': 1}", "{1}", "len", "slice(None)"],
    *["()", "[]", "[[]]", "(None,)", "('a', 'b')", "[1, [2]]", "(1.5, 2)", "(1,) * 70", "range(2)", "iter([1])"],
    *["ms.bool_", "ms.uint64", "ms.float16", "np.complex64", "float", "Tensor", "nn.ReLU()", "ops.Add()"],
    *["np.ones((4, 4), 'f4')", "np.ones(4, '>i4')", "np.array(2)", "np.array(['a'])", "np.ones(4, complex)"],
    *["[[1.0] * 4] * 4", "[t((4,)), None]", "[t((4,)), t((0,))]", "(t(()), t(()))", "Tensor([2**62, 2**62])"],
    *["Tensor(2**40)", "Tensor([-2**63] * 4)", "Tensor([2**31 - 1] * 4, ms.int32)", "Tensor(nan)", "Tensor([-1, 4])"],
    "Tensor(shape=[None, 4], dtype=ms.float32)",
]

#: Valid calls that guessing would seldom find, as the arguments of each stage
KNOWN = {
    "ops.Conv2DBackpropInput": (_TRANSPOSED := [["4", "4", "'same'"], [FLOATS[2], FLOATS[2], "(4, 4, 4, 4)"]]),
    "ops.Conv2DTranspose": _TRANSPOSED,
    "ops.batch_norm": [[FLOATS[0], *[FLOATS[5]] * 4]],
    "Tensor.from_numpy": (_ARRAY := [["np.ones((4, 4), 'f4')"]]),
    "Tensor.from_dlpack": _ARRAY,
    "nn.BatchNorm3d": [["4"], ["t((4,) * 5)"]],
    "Tensor.index_add": [[FLOATS[0], "0", INDICES[0], FLOATS[0]]],
    "Tensor.index_put": (_PUT := [[FLOATS[0], f"[{INDICES[0]}]", FLOATS[0]]]),
    "Tensor.index_put_": _PUT,
}
