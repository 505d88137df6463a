"""Random numbers: where they come from (`streams`), the distributions (`drawing`), and `dropout`."""
