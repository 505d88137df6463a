"""Operators that read or write by index. `patterns` says which elements they mean, and `base` moves those."""
