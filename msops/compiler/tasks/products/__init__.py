"""Sums of products of two arrays along one axis: matrix products, batched and in any layout.

Of the result's axes, one that only the first factor moves along gives a kernel its rows, and one that only the second
moves along its columns. All others are a batch.
"""
