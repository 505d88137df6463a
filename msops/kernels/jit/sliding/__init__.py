"""The kernels of convolution and pooling. Lanes run along the channels of the result."""
