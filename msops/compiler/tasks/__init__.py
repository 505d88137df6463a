"""The terms that run on hand-written kernels, each with the way in which it cuts up its work."""
