"""The methods of a Tensor, in one base class for each family of operators.

Where MindSpore's method takes the same arguments as the function, it is that function, which saves a call. Most of the
others accept both NumPy's and torch's names for their arguments, as MindSpore's do.
"""
