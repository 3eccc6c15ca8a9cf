"""What the dense and the sparse benchmarks share."""
