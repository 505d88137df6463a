"""Small networks in the styles of public MindSpore models.

Each module's `NETWORKS` has, by name, a function that makes the network, and one that makes its inputs from a random
generator.
"""

import numpy as np


def images(*shape):
    return lambda rng: [rng.standard_normal(shape).astype(np.float32)]
