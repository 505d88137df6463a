"""The kernels, and the Numba extension that they are written in. Importing any of this imports Numba.

Numba compiles the loops. What happens inside them is written as *staged* functions (`staging.py`): plain Python over
`Lanes` (`lanes.py`) that runs once, at compile time, and leaves vector instructions behind.
"""
