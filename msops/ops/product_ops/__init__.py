"""Matrix products and other sums of products. All are a `Contraction` of two tensors, or a few of them."""
