"""Programs to read and to run: `python -m msops.examples.<name>`."""
