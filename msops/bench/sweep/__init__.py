"""Every operator, forward and backward, small and large, through each interface, against NumPy and torch."""
