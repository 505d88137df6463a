"""Operator tests. `records.py` describes each operator once, and the generic tests run from it."""
