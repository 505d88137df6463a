"""Compares msops with real MindSpore, in an environment of its own: `python -m tests.mindspore PYTHON`."""
