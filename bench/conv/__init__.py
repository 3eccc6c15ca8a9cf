"""The benchmarks of convolution: real layers, and whole networks."""
