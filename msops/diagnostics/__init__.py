"""Seeing what happened: `explain` and `profile`."""
