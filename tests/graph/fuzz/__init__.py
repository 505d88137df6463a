"""Random programs, run in graph mode, in eager mode and on NumPy.

`python -m tests.graph.fuzz --count 20000 --start 0` runs many; `--show SEED` prints one as runnable Python.

`builder` holds a program while `statements`, `layers` and `arranging` add to it, as `programs` chooses. `data` makes
its inputs, `model` says what each operator gives in NumPy, and `runner` compares the three. `gradients` checks the
programs that are smooth. Set MSOPS_CHECK_BOUNDS=1 to check the kernels' loads and stores too.
"""
