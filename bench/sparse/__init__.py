"""Times Weft's sparse kernels against MKL, GraphBLAS, Eigen and SciPy."""
