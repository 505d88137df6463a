"""The typed graph: what `construct` is recorded into and what the compiler reads. It knows no operator by name."""
