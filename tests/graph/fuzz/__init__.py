"""Random programs, run in graph mode, in eager mode and on NumPy.

`python -m tests.graph.fuzz --count 20000 --start 0` runs many; `--show SEED` prints one as runnable Python.

`builder` holds a program while `statements` add to it, `data` makes its inputs, `model` says what each operator gives
in NumPy, and `runner` compares the three.
"""
