"""Valid and invalid calls of every public name, with bounds checks, a memory cap and an alarm.

`python -m tests.fuzz_api --count 200` makes that many calls of each name, and prints each kind of fault with a call
that shows it. `--only` takes a pattern for the names. `values` has the arguments, `calls` finds valid calls and spoils
them, and `judge` runs one in both modes, with its gradient.
"""
