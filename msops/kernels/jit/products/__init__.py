"""Matrix products. The order of a sum depends on the kernel and its `Job`, and never on where its tile lies."""
