"""Times Weft's dense kernels against Halide, oneDNN, MKL, OpenBLAS and PyTorch."""
