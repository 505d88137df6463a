"""The CPU device: its memory, its threads, and running a plan on them."""
