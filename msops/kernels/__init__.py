"""Native code: what the CPU offers, generated source, the disk cache and the loader. Knows no Tensor.

Everything that needs Numba is in `jit`, which is imported only when a kernel is missing from the cache.
"""
