"""The numbers that `fit.py` shares with the code that uses its polynomials."""

import math

#: The tanh form of gelu(x) is x sigmoid(a x + b x^3)
GELU_GATE = (math.sqrt(8 / math.pi), math.sqrt(8 / math.pi) * 0.044715)

#: A piecewise polynomial has a piece around each multiple of the width. Two AVX-512 registers hold one coefficient.
PIECE_WIDTH = 0.25
PIECE_COUNT = 32

#: Where the pieces of erf, which are half as wide, change their meaning. It lies between two of them.
ERF_SWITCH = 7.5 * PIECE_WIDTH / 2
