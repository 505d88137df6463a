"""Programs written for MindSpore, which run unedited on msops and must give the same names and numbers.

`python -m tests.models PYTHON` compares the two, given a Python that has MindSpore. With `--store` it also rewrites
`expected.json`, a sample of MindSpore's results against which the tests run.
"""
