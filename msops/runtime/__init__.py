"""The CPU device: its memory, its threads, and running a plan on them."""


def synchronize() -> None:
    """A hint from MindSpore's programs: calls outside a graph have always finished when they return."""


launch_blocking = synchronize
