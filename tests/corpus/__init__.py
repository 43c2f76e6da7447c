"""Real and stress kernels, compiled on demand. The tests and the benchmarks share them."""
